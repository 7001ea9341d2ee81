package bandwidth

const (
	passShare = 0.9 // of the limit
	// A pair is far below its siblings at half of what the best tenth of them reach.
	siblingShare = 0.5
	// Latency grows with each switch on the way, and in software with the load of the CPU.
	latencyFactor, softLatencyFactor = 3, 10
	latencySlack                     = 3 // microseconds
)

// grade judges every pair, by its limit and by its siblings: the pairs that have the same limit.
func grade(pairs []*Pair) {
	type kind struct {
		limit   float64
		network string
		loop    bool
	}
	siblings := map[kind][]*Pair{}
	for _, p := range pairs {
		k := kind{p.Limit, p.A.port.Network, p.loop()}
		siblings[k] = append(siblings[k], p)
	}
	for k, group := range siblings {
		rate, latency := standard(group)
		for _, p := range group {
			p.expected.gbps, p.expected.latency = max(passShare*k.limit, siblingShare*rate), max(latencyFactor*latency, latency+latencySlack)
			if k.limit == 0 {
				p.expected.latency = max(p.expected.latency, softLatencyFactor*latency)
			}
			p.Result = p.result()
		}
	}
	for _, p := range pairs {
		if a, b := p.A.port, p.B.port; p.Result == Broken && a.host == b.host && a.passesAlone() && b.passesAlone() && !p.loop() {
			p.Result = Apart
		}
	}
}

// standard returns what the best tenth of the pairs reach. The median would not do: one bad host of three spoils most pairs.
func standard(pairs []*Pair) (gbps, latency float64) {
	var rates, latencies []float64
	for _, p := range pairs {
		if p.broken() || p.hostLost() {
			continue
		}
		rate := max(p.A.Sent, p.B.Sent)
		if p.Limit > 0 { // more than the wire can carry sets no standard
			rate = min(rate, p.A.port.Rate, p.B.port.Rate)
		}
		if rates = append(rates, rate); p.Latency > 0 {
			latencies = append(latencies, p.Latency)
		}
	}
	return quantile(rates, 0.9), quantile(latencies, 0.1)
}

func (p *Pair) result() Result {
	switch {
	case p.hostLost():
		return Lost
	case p.broken():
		return Broken
	case p.gbps() < p.expected.gbps || p.gbps() <= 0:
		return Slow
	case p.Latency > p.expected.latency:
		return Late
	}
	return Passed
}
