package bandwidth

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"mofedeb/internal/node/bandwidth/agent"
	"mofedeb/internal/node/doctor"
)

// A fabric is made up: it answers for the agents of all its hosts.
type fabric struct {
	t     *testing.T
	nodes []*node
	// path gives the share of the rate that the switches let through. Nil lets all through.
	path func(from, to *plug) float64

	mu      sync.Mutex
	random  *rand.Rand
	servers map[int]*plug
	runs    int
}

type node struct {
	*fabric
	name   string
	number int
	plugs  []*plug
	notes  []agent.Note
	calls  int // that it still answers; negative for all
}

type plug struct {
	agent.Port
	node    *node
	out, in float64 // shares of its rate
	latency float64
	cable   bool // the fault does not show in a test with itself
	life    int  // the runs that it still survives; negative for all
	errors  uint64
}

func newFabric(t *testing.T, seed uint64, hosts, rails int, rate float64) *fabric {
	f := &fabric{t: t, random: rand.New(rand.NewPCG(seed, 0)), servers: map[int]*plug{}}
	for i := range hosts {
		n := &node{fabric: f, name: fmt.Sprintf("n%04d", i), number: i, calls: -1}
		for r := range rails {
			p := doctor.Port{Adapter: fmt.Sprint("mlx5_", r), Number: 1, Active: true, Network: "InfiniBand", Rate: rate, PCIe: 504}
			p.Address = fmt.Sprintf("0000:%02x:00.0", r)
			n.plugs = append(n.plugs, &plug{Port: agent.Port{Port: p}, node: n, out: 1, in: 1, latency: 1.5, life: -1})
		}
		f.nodes = append(f.nodes, n)
	}
	return f
}

func (f *fabric) plug(host, rail int) *plug { return f.nodes[host].plugs[rail] }

func (f *fabric) each(change func(*plug)) {
	for _, n := range f.nodes {
		for _, p := range n.plugs {
			change(p)
		}
	}
}

func (p *plug) String() string { return p.node.name + " " + p.Name() }
func (p *plug) slow()          { p.out, p.in = 0.2, 0.2 }

func (p *plug) speed() float64 {
	if p.Rate == 0 {
		return 0.5
	}
	return min(p.Rate, p.PCIe)
}

func (n *node) Close() {}

func (n *node) Call(_ context.Context, r agent.Request) (reply agent.Reply, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.calls == 0 {
		return reply, fmt.Errorf("ssh: connect to host %s port 22: Connection timed out", n.name)
	}
	n.calls--
	switch r.Op {
	case agent.Listen:
		n.servers[r.TCP], reply.TCP = n.plugs[r.Port], r.TCP
	case agent.Wait:
	case agent.Send:
		return n.move(n.plugs[r.Port], n.servers[r.TCP], r), nil
	default:
		for _, p := range n.plugs {
			p.Counters = map[string]uint64{"symbol_error": 7 + p.errors}
			reply.Ports = append(reply.Ports, p.Port)
		}
		if r.Op == agent.Examine {
			reply.Notes = n.notes
		}
	}
	return reply, nil
}

func (f *fabric) move(from, to *plug, r agent.Request) agent.Reply {
	if f.runs++; r.Server[0] != to.node.name && (from.node != to.node || r.Server[0] != "localhost") {
		f.t.Errorf("%s calls %v, but %s listens on that port", from, r.Server, to)
	}
	noise := 0.93 + 0.05*f.random.Float64()
	if from == to && from.cable {
		return agent.Reply{Value: map[bool]float64{false: from.speed() * noise, true: 1}[r.Iterations > 0]}
	}
	for _, p := range []*plug{from, to} {
		if p.life == 0 {
			return agent.Reply{Problem: "Completion with error"}
		}
		if p.life--; p.cable {
			p.errors += 100
		}
	}
	if r.Iterations > 0 {
		return agent.Reply{Value: max(from.latency, to.latency) * (1 + f.random.Float64())}
	}
	rate := min(from.speed()*from.out, to.speed()*to.in) * noise
	if f.path != nil && from != to {
		if rate *= f.path(from, to); rate == 0 {
			return agent.Reply{Problem: "Failed to modify QP"}
		}
	}
	return agent.Reply{Value: rate}
}

// test runs the command, and checks what holds of every report.
func (f *fabric) test(quick bool) Report {
	f.t.Helper()
	options, nodes := Options{Quick: quick}, map[string]*node{}
	for _, n := range f.nodes {
		options.Hosts, nodes[n.name] = append(options.Hosts, n.name), n
	}
	report, err := run(f.t.Context(), options, func(host string) connection { return nodes[host] })
	if err != nil {
		f.t.Fatal(err)
	}
	text := report.Text(false)
	if strings.Count(text, "\n") > screenLines || strings.Contains(report.Text(true), "%!") || report.Failed() != strings.HasPrefix(text, "FAILED") ||
		slices.ContainsFunc(lines(text), func(line string) bool { return len(line) > screenWidth }) {
		f.t.Errorf("garbled, or larger than a screen:\n%s", text)
	}
	busy := map[string]*Pair{}
	for _, pair := range report.Pairs {
		for _, share := range slices.Concat(pair.A.port.shares(), pair.B.port.shares()) {
			key := fmt.Sprint(pair.wave, share)
			if other := busy[key]; other != nil && other != pair {
				f.t.Errorf("%s and %s ran at once", other, pair)
			}
			busy[key] = pair
		}
	}
	return report
}

func lines(text string) []string { return strings.Split(text, "\n") }

// blamed returns the subjects of the failures, with "fabric" for one that has none.
func blamed(t *testing.T, r Report) (subjects []string) {
	t.Helper()
	for _, c := range r.Checks {
		switch {
		case !c.Failed():
		case c.Remedy == "":
			t.Errorf("no remedy: %+v", c)
		case c.Subject == "":
			subjects = append(subjects, "fabric")
		default:
			if subjects = append(subjects, c.Subject); strings.Contains(strings.ReplaceAll(c.Finding+c.Remedy, strings.Fields(c.Subject)[0], ""), "n0") {
				t.Errorf("a partner is named: %+v", c)
			}
		}
	}
	slices.Sort(subjects)
	return subjects
}

func waves(r Report) int { return r.Pairs[len(r.Pairs)-1].wave }
