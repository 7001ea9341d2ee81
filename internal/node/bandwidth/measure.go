package bandwidth

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"mofedeb/internal/node/bandwidth/agent"
)

// firstTCP is perftest's own port. The pairs that run at once count up from it.
const firstTCP = 18515

// An End is one of the two ports of a Pair.
type End struct {
	Host  string  `json:"host"`
	Port  string  `json:"port"`
	GPU   string  `json:"gpu,omitempty"`
	Route string  `json:"route,omitempty"`
	Sent  float64 `json:"sent_gbps"`
	Error string  `json:"error,omitempty"` // what perftest said at this end

	port *port
	lost error
}

// A Pair is one measurement of two ports: bandwidth each way, and latency. Both ends may be the same port.
type Pair struct {
	Round   int     `json:"round"`
	Retry   bool    `json:"retry"`
	A       End     `json:"a"`
	B       End     `json:"b"`
	Limit   float64 `json:"limit_gbps"` // of the slower port; 0 if one has no true rate
	Latency float64 `json:"latency_us"`
	Result  Result  `json:"result"`

	wave     int   // pairs of one wave ran at the same time
	witness  *port // the end that was chosen because it had passed
	expected struct{ gbps, latency float64 }
}

// A Result says how a Pair did.
type Result string

// A pair that is Lost or Apart says nothing of its ports.
const (
	Passed Result = "ok"
	Slow   Result = "slow"
	Late   Result = "late"  // only its latency is too high
	Broken Result = "error" // perftest failed or hung
	Lost   Result = "lost"  // a host went away
	Apart  Result = "apart" // two working ports of one host do not reach each other
)

func newPair(a, b *port) *Pair {
	end := func(p *port) End { return End{Host: p.host.name, Port: p.Name(), GPU: p.GPU, Route: p.Route, port: p} }
	return &Pair{A: end(a), B: end(b), Limit: min(a.limit(), b.limit())}
}

func (p *Pair) loop() bool     { return p.A.port == p.B.port }
func (p *Pair) passed() bool   { return p.Result == Passed }
func (p *Pair) failed() bool   { return p.Result == Slow || p.Result == Late || p.Result == Broken }
func (p *Pair) gbps() float64  { return min(p.A.Sent, p.B.Sent) }
func (p *Pair) broken() bool   { return p.A.Error+p.B.Error != "" }
func (p *Pair) hostLost() bool { return p.A.lost != nil || p.B.lost != nil }

// ends returns the given port's end first.
func (p *Pair) ends(own *port) (_, other *End) {
	if p.A.port == own {
		return &p.A, &p.B
	}
	return &p.B, &p.A
}

func (p *Pair) partner(own *port) *port {
	_, other := p.ends(own)
	return other.port
}

// measure runs each direction alone: a test of both at once gives only their sum.
func (p *Pair) measure(ctx context.Context, tcp int) {
	request := agent.Request{TCP: tcp, Soft: p.Limit == 0, Limit: 25 * time.Second}
	if p.A.GPU != "" {
		request.Limit = time.Minute // CUDA is slow to start
	}
	sound := func() bool { return !p.broken() && !p.hostLost() }
	p.A.Sent = exchange(ctx, &p.A, &p.B, request)
	if p.loop() {
		p.B.Sent = p.A.Sent
	} else if sound() {
		p.B.Sent = exchange(ctx, &p.B, &p.A, request)
	}
	if request.Iterations = 1000; request.Soft {
		request.Iterations = 20 // in software, each may have to wait for a CPU
	}
	if sound() && p.gbps() > 0 {
		p.Latency = exchange(ctx, &p.A, &p.B, request)
	}
}

// exchange runs a server and its client, and returns the client's number if both end well.
func exchange(ctx context.Context, client, server *End, request agent.Request) float64 {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	call := func(end *End, op agent.Op) agent.Reply {
		request := request
		request.Op, request.Port = op, end.port.index
		reply, err := end.port.host.conn.Call(ctx, request)
		if end.lost, end.Error = err, reply.Problem; err != nil {
			stop()
		} else if reply.Problem != "" {
			time.AfterFunc(time.Second, stop) // the other end may have more to say
		}
		return reply
	}
	if request.TCP = call(server, agent.Listen).TCP; server.lost != nil || server.Error != "" {
		return 0
	}
	request.Server = server.port.host.namesFor(client.port.host)
	var serving sync.WaitGroup
	serving.Go(func() { call(server, agent.Wait) })
	value := call(client, agent.Send).Value
	serving.Wait()
	if cmp.Or(client.lost, server.lost) != nil || client.Error+server.Error != "" {
		return 0
	}
	return value
}

// namesFor returns what a client may call the host. The name that the user gave can be an alias that only ssh knows.
func (h *host) namesFor(client *host) []string {
	if h == client {
		return []string{"localhost", "127.0.0.1"}
	}
	names := []string{withoutUser(h.name)}
	if address, err := netip.ParseAddr(h.address); err == nil && address.Is4() && !address.IsLoopback() && !slices.Contains(names, h.address) {
		names = append(names, h.address)
	}
	return names
}
