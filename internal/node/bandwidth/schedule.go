package bandwidth

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
)

// firstRounds gives each port a few partners. The order is shuffled, so that pairs cross switches, but the same in each run.
func (t *test) firstRounds(ctx context.Context) {
	rounds, circles := 1, make([][]*port, len(t.rails))
	for i, r := range t.rails {
		circle := slices.Clone(r.ports)
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(circle), func(i, j int) { circle[i], circle[j] = circle[j], circle[i] })
		if circles[i] = circle; !t.Quick {
			rounds = max(rounds, min(fullRounds, len(circle)+len(circle)%2-1))
		}
	}
	for round := range rounds {
		var pairs []*Pair
		for i, r := range t.rails {
			for _, p := range r.ports {
				if round == 0 && (r.local || len(r.ports) == 1) {
					pairs = append(pairs, newPair(p, p))
				}
			}
			pairs = append(pairs, roundRobin(circles[i], round, t.Quick)...)
		}
		// Each further partner of a port that hangs would cost a time limit.
		pairs = slices.DeleteFunc(pairs, func(p *Pair) bool { return p.A.port.hopeless() || p.B.port.hopeless() })
		if len(pairs) > 0 && ctx.Err() == nil {
			t.Progress.Step("Round %d of %d: %s", round+1, rounds, count(len(pairs), "pair"))
			t.runRound(ctx, pairs, false)
		}
	}
}

// roundRobin returns one round of a tournament in which no two meet twice. With an odd count, one sits out unless all must play.
func roundRobin(ports []*port, round int, all bool) []*Pair {
	ring := len(ports) + len(ports)%2 - 1
	if round >= ring || len(ports) < 2 {
		return nil
	}
	var pairs []*Pair
	for step := 1; step <= ring/2; step++ {
		pairs = append(pairs, newPair(ports[(round+step)%ring], ports[(round+ring-step)%ring]))
	}
	if all || ring < len(ports) {
		pairs = append(pairs, newPair(ports[round], ports[len(ports)-1]))
	}
	return pairs
}

func (p *port) hopeless() bool { return len(p.pairs) >= 2 && p.onlyBroke() }

func (p *port) onlyBroke() bool {
	return len(p.pairs) > 0 && !slices.ContainsFunc(p.pairs, func(pair *Pair) bool { return pair.Result != Broken })
}

// runRound runs the pairs in as few waves as keep them from slowing each other. A retry is given more room:
// each host has one pair at a time, and half the hosts rest. Ports that moved nothing at all need no such quiet.
func (t *test) runRound(ctx context.Context, pairs []*Pair, retry bool) {
	t.round++
	var done atomic.Int64
	total := int64(len(pairs))
	for len(pairs) > 0 && ctx.Err() == nil {
		var wave []*Pair
		wave, pairs = t.nextWave(pairs, retry)
		t.waves++
		var running sync.WaitGroup
		for i, pair := range wave {
			pair.Round, pair.Retry, pair.wave = t.round, retry, t.waves
			running.Go(func() {
				pair.measure(ctx, firstTCP+i)
				t.Progress.Advance(done.Add(1), total, "")
			})
		}
		running.Wait()
		for _, pair := range wave {
			t.record(pair)
		}
	}
	grade(t.pairs)
}

func (t *test) nextWave(pairs []*Pair, retry bool) (wave, rest []*Pair) {
	room, busy := max(1, len(t.hosts)/4), map[string]bool{}
	for _, pair := range pairs {
		needs := slices.Concat(pair.A.port.shares(), pair.B.port.shares())
		quiet := retry && !pair.A.port.onlyBroke() && !pair.B.port.onlyBroke()
		if quiet {
			needs = append(needs, pair.A.Host, pair.B.Host)
		}
		switch {
		case pair.A.port.lost() || pair.B.port.lost():
		case quiet && room == 0 && !pair.loop() || slices.ContainsFunc(needs, func(need string) bool { return busy[need] }):
			rest = append(rest, pair)
		default:
			wave, room = append(wave, pair), max(0, room-1)
			for _, need := range needs {
				busy[need] = true
			}
		}
	}
	return wave, rest
}

func (t *test) record(pair *Pair) {
	t.pairs = append(t.pairs, pair)
	for _, end := range []End{pair.A, pair.B} {
		if !slices.Contains(end.port.pairs, pair) {
			end.port.pairs = append(end.port.pairs, pair)
		}
		if end.lost != nil && !end.port.lost() {
			end.port.host.loseMidway(end.lost)
		}
	}
}
