package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// perftest runs one end of a test: a client if a server is named. It passes no GID index, because each end chooses its own best.
func (a *agent) perftest(ctx context.Context, r Request, server ...string) outcome {
	a.mu.Lock()
	found, ports := a.tools, a.ports
	a.mu.Unlock()
	if r.Port < 0 || r.Port >= len(ports) {
		return outcome{err: errors.New("no such port")}
	}
	p := ports[r.Port]
	program, args := found.latency, []string{"-d", p.Adapter, "-i", strconv.Itoa(p.Number), "-p", strconv.Itoa(r.TCP), "-F"}
	load := []string{"-s", "65536", "-q", "4"}
	if r.Soft {
		// Software sends while perftest posts, and answers only when it gets a CPU. Under the full load, a slow
		// machine would not reap one completion in time, and report 0. An acknowledgement may take a second.
		load, args = []string{"-s", "16384", "-t", "8"}, append(args, "-u", "18")
	}
	if r.Iterations > 0 {
		// Always in host memory: this test polls its buffer from the CPU.
		args = append(args, "-n", strconv.Itoa(r.Iterations))
	} else {
		program, args = found.bandwidth, slices.Concat(args, load, []string{"-D", "2", "--report_gbits"})
		if p.GPU != "" {
			args = append(args, "--use_cuda_bus_id="+p.GPU)
		}
		if p.Route == dmabuf {
			args = append(args, "--use_cuda_dmabuf")
		}
	}
	return a.run(ctx, r.Limit, p.CPUs, program, append(args, server...)...)
}

func (a *agent) listen(r Request) Reply {
	var err error
	if r.TCP, err = freePort(r.TCP); err != nil {
		return Reply{Problem: err.Error()}
	}
	ctx, cancel := context.WithCancel(a.life)
	s := server{cancel, make(chan Reply, 1)}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.servers[r.TCP] = s
	a.running.Go(func() {
		defer cancel()
		s.end <- a.perftest(ctx, r).reply()
	})
	return Reply{TCP: r.TCP}
}

// freePort returns the TCP port that is wished for, or any other if that is taken: a client must not reach someone else's server.
func freePort(wish int) (int, error) {
	// A child that is forked meanwhile would hold the socket until it starts its program.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{Port: wish})
	if err != nil {
		if listener, err = net.ListenTCP("tcp4", &net.TCPAddr{}); err != nil {
			return 0, err
		}
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func (a *agent) wait(ctx context.Context, tcp int) Reply {
	a.mu.Lock()
	s, ok := a.servers[tcp]
	delete(a.servers, tcp)
	a.mu.Unlock()
	if !ok {
		return Reply{Problem: "no such server"}
	}
	defer context.AfterFunc(ctx, s.stop)()
	return <-s.end
}

// send starts the client until the server listens. Nothing else can tell: a probe would use up the server's one connection.
func (a *agent) send(ctx context.Context, r Request) Reply {
	if len(r.Server) == 0 {
		return Reply{Problem: "no server is named"}
	}
	giveUp := time.Now().Add(r.Limit / 2)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		time.Sleep(pause)
		ran := a.perftest(ctx, r, r.Server[0])
		switch said := ran.stderr + ran.stdout; {
		case ran.err == nil:
			value, err := parseResult(ran.stdout, r.Iterations > 0)
			if err != nil {
				return Reply{Problem: ran.program + " " + err.Error()}
			}
			return Reply{Value: value}
		case strings.Contains(said, "Problem in resolving") && len(r.Server) > 1:
			r.Server = r.Server[1:]
		case strings.Contains(said, "Problem in resolving"):
			return Reply{Problem: ran.program + " cannot resolve the name of the host that listens"}
		case !strings.Contains(said, "Couldn't connect to") || ctx.Err() != nil:
			return ran.reply()
		case time.Now().After(giveUp):
			return Reply{Problem: fmt.Sprintf("%s cannot connect to TCP port %d of the host that listens", ran.program, r.TCP)}
		}
	}
}

// A heading is a word or two, with its unit in brackets.
var heading = regexp.MustCompile(`(?:BW |tps |[\d.]+% )?\S+`)

// parseResult reads the line below perftest's headings. Of bandwidth it takes the average, as the peak is 0 in a timed run.
func parseResult(output string, latency bool) (float64, error) {
	const absurd = 1e7
	want := "BW average[Gb/sec]"
	if latency {
		want = "t_typical[usec]"
	}
	_, table, _ := strings.Cut(output, "#bytes")
	headings, rows, _ := strings.Cut("#bytes"+table, "\n")
	column := slices.Index(heading.FindAllString(headings, -1), want)
	for row := range strings.Lines(rows) {
		fields := strings.Fields(row)
		if column < 0 || len(fields) <= column || strings.Trim(fields[0], "0123456789") != "" {
			continue // a warning may come between
		}
		if value, err := strconv.ParseFloat(fields[column], 64); err == nil && value >= 0 && value < absurd {
			return value, nil
		}
	}
	return 0, errors.New("printed no result that can be read")
}
