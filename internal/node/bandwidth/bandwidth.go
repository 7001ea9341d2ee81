// Package bandwidth tests a fabric with perftest, and names the ports that are slow.
//
// Like ports of all hosts form a rail. A few rounds pair each port with others of its rail. Further
// rounds try again only the ports that are in doubt, until each slow pair has an explanation.
package bandwidth

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"mofedeb/internal/finding"
	"mofedeb/internal/node/bandwidth/agent"
	"mofedeb/internal/progress"
)

const (
	fullRounds  = 3
	retryRounds = 6
	// atOnce bounds the logins in progress, and the hosts that are asked at a time.
	atOnce = 128
	// patience is what a login or a reply may take, beyond the time of its task.
	patience = 30 * time.Second
)

// Options says what to test.
type Options struct {
	Hosts    []string // from ParseHosts
	Here     string   // the one of them that is this node, and needs no remote shell
	RSH      []string // the remote shell and its options
	GPU      bool     // move GPU memory
	Quick    bool     // give each port one partner
	Progress *progress.Reporter
}

// A Report holds the findings, the worst first, and every measurement in the order in which it was made.
type Report struct {
	Checks []finding.Check `json:"checks"`
	Pairs  []*Pair         `json:"pairs"`

	hosts []*host
	rails []*rail
}

// Failed reports whether any check failed.
func (r Report) Failed() bool { return slices.ContainsFunc(r.Checks, finding.Check.Failed) }

// A connection is an agent.Conn.
type connection interface {
	Call(context.Context, agent.Request) (agent.Reply, error)
	Close()
}

type host struct {
	name    string
	conn    connection
	address string
	all     []agent.Port // as surveyed, active or not
	ports   []*port      // the active ones
	notes   []agent.Note
	lacking bool           // a rail that most hosts are on
	loss    *finding.Check // why it is out of the test
}

// A test is one run of the command.
type test struct {
	Options
	hosts []*host
	rails []*rail
	pairs []*Pair
	round int
	waves int
}

// Run tests the hosts. Whatever is wrong with them is in the report; an error means that ctx ended.
func Run(ctx context.Context, options Options) (Report, error) {
	return run(ctx, options, func(name string) connection {
		if name == options.Here {
			return agent.Local(ctx, agent.Node{Env: os.Environ()}, patience)
		}
		return agent.Dial(ctx, options.RSH, name, patience)
	})
}

func run(ctx context.Context, options Options, dial func(host string) connection) (Report, error) {
	t := &test{Options: options}
	for _, name := range options.Hosts {
		t.hosts = append(t.hosts, &host{name: name})
	}
	defer t.Progress.Done()
	defer t.disconnect()

	t.Progress.Step("Reading the ports of %s", count(len(t.hosts), "host"))
	t.eachHost(ctx, func(h *host) {
		h.conn = dial(h.name)
		t.survey(ctx, h)
	})
	t.rails = findRails(t.hosts)
	t.firstRounds(ctx)
	t.retry(ctx)
	for _, r := range t.rails {
		r.conclude()
	}
	t.eachHost(ctx, func(h *host) { h.revisit(ctx) })
	if ctx.Err() != nil {
		return Report{}, ctx.Err()
	}
	for _, r := range t.rails {
		r.settle()
	}
	checks := t.checks()
	slices.SortStableFunc(checks, finding.WorstFirst)
	return Report{checks, append([]*Pair{}, t.pairs...), t.hosts, t.rails}, nil
}

// eachHost visits the hosts that are not lost, side by side.
func (t *test) eachHost(ctx context.Context, visit func(*host)) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, h := range t.hosts {
		if h.loss == nil && ctx.Err() == nil {
			group.Go(func() error { visit(h); return nil })
			t.Progress.Advance(int64(i), int64(len(t.hosts)), h.name)
		}
	}
	_ = group.Wait() // a visit has no error
}

func (t *test) disconnect() {
	var group errgroup.Group
	for _, h := range t.hosts {
		if h.conn != nil {
			group.Go(func() error { h.conn.Close(); return nil })
		}
	}
	_ = group.Wait() // as above
}

func (t *test) survey(ctx context.Context, h *host) {
	reply, err := h.conn.Call(ctx, agent.Request{Op: agent.Survey, GPU: t.GPU})
	switch {
	case errors.Is(err, agent.ErrNoAgent):
		h.lose("not tested: "+err.Error(), "Install it, where a remote shell's PATH finds it.")
	case err != nil:
		h.lose("not tested: "+err.Error(), "See that it is up, and that ssh, or the --rsh command, logs in there with no prompt.")
	case reply.Problem != "":
		h.lose("not tested: "+reply.Problem, reply.Remedy)
	case !slices.ContainsFunc(reply.Ports, func(p agent.Port) bool { return p.Active }):
		h.lose("not tested: it has no active InfiniBand or RoCE port", "`mofedeb doctor` there says why.")
	default:
		h.address, h.all = reply.Address, reply.Ports
		for i, p := range reply.Ports {
			if p.Active {
				h.ports = append(h.ports, &port{Port: p, host: h, index: i})
			}
		}
	}
}

func (h *host) lose(why, remedy string) {
	h.loss = new(check("host", finding.Fail, "%s.", why).WithRemedy("%s", remedy).About(h.name))
}

// revisit reads the error counters again, and asks doctor about a host that is under suspicion.
func (h *host) revisit(ctx context.Context) {
	request := agent.Request{Op: agent.Counters}
	if len(h.ports) < len(h.all) || slices.ContainsFunc(h.ports, func(p *port) bool { return p.guilty || p.undecided || p.lesser() }) {
		request = agent.Request{Op: agent.Examine, Limit: patience}
	}
	reply, err := h.conn.Call(ctx, request)
	if err != nil {
		h.loseMidway(err)
	}
	h.notes = reply.Notes
	for _, p := range h.ports {
		if i := slices.IndexFunc(reply.Ports, func(now agent.Port) bool { return now.Name() == p.Name() }); i >= 0 {
			p.after = reply.Ports[i].Counters
		}
	}
}

func (h *host) loseMidway(err error) {
	h.lose("lost during the test: "+err.Error(), "See whether it crashed, and what `dmesg` there says.")
}
