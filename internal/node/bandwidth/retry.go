package bandwidth

import (
	"context"
	"slices"
)

const (
	// mostPartners ends the search for a sound pair in a rail that has shown none.
	mostPartners = 5
	// mostDuties bounds the suspects that one sound port serves in a round, and so the round's length.
	mostDuties = 4
)

// retry tries the ports that are in doubt, until none is or no test could tell more.
func (t *test) retry(ctx context.Context) {
	for range retryRounds {
		var pairs []*Pair
		for _, r := range t.rails {
			pairs = append(pairs, weigh(r).retries()...)
		}
		if len(pairs) == 0 || ctx.Err() != nil {
			return
		}
		t.Progress.Step("Trying suspects again: %s", count(len(pairs), "pair"))
		t.runRound(ctx, pairs, true)
	}
}

// retries gives each port that is in doubt the one test that would tell most.
func (e evidence) retries() []*Pair {
	var sound, doubtful []*port
	for _, p := range e.ports {
		if e.sound(p) {
			sound = append(sound, p)
		} else if !e.guilty[p] {
			doubtful = append(doubtful, p)
		}
	}
	var pairs []*Pair
	duties := map[*port]int{}
	book := func(a, b *port) *Pair {
		pair := newPair(a, b)
		pairs = append(pairs, pair)
		duties[a]++
		duties[b]++
		return pair
	}
	// Those with least against them go first: they are soon cleared, and can then serve the others.
	slices.SortStableFunc(doubtful, func(a, b *port) int { return len(e.blame(a)) - len(e.blame(b)) })
	for _, p := range doubtful {
		if duties[p] > 0 {
			continue
		}
		switch partner := e.partnerFor(p, sound, doubtful, duties); {
		case partner == nil:
		case e.sound(partner):
			book(p, partner).witness = partner
		default:
			book(p, partner)
		}
	}
	for _, path := range e.paths {
		if a, b := path.A.port, path.B.port; duties[a]+duties[b] == 0 && e.sound(a) && e.sound(b) && a.meetings(b) == 1 {
			book(a, b)
		}
	}
	return pairs
}

// partnerFor returns p itself for a test on its own, and nil if p has to wait or no test is left.
func (e evidence) partnerFor(p *port, sound, doubtful []*port, duties map[*port]int) *port {
	fits := func(q *port) bool { return q != p && !q.lost() && !e.guilty[q] && q.limit() >= e.need(p) }
	// A former partner with which it passed shows whether p has changed, or the trouble lies on the way to others.
	for _, pair := range slices.Backward(p.pairs) {
		q := pair.partner(p)
		if fits(q) && p.latest(q).passed() && (duties[q] == 0 || e.sound(q) && duties[q] < mostDuties) {
			return q
		}
	}
	for _, q := range e.neighbours(p) {
		if len(e.blame(p)) > 0 && fits(q) && (duties[q] == 0 || e.sound(q)) {
			return q
		}
	}
	var witness *port
	retried := slices.ContainsFunc(p.pairs, func(pair *Pair) bool { return pair.Retry })
	cost := func(q *port) int { return mostDuties*p.meetings(q) + duties[q] }
	for _, q := range sound {
		if fits(q) && (p.meetings(q) == 0 || !retried) && (witness == nil || cost(q) < cost(witness)) {
			witness = q
		}
	}
	switch {
	case witness != nil && duties[witness] < mostDuties:
		return witness
	case witness != nil || len(p.partners()) >= mostPartners:
		return nil
	}
	strangers := false
	for _, q := range doubtful {
		if fits(q) && p.meetings(q) == 0 {
			if strangers = true; duties[q] == 0 {
				return q
			}
		}
	}
	switch open := e.open(p); {
	case strangers:
		return nil
	case p.meetings(p) == 0 && slices.ContainsFunc(open, (*Pair).broken):
		return p // before the pair is repeated, which may cost another time limit
	case len(open) == 1 && p.meetings(open[0].partner(p)) == 1 && fits(open[0].partner(p)):
		return open[0].partner(p) // one failure may be chance
	case p.meetings(p) == 0 && (len(open) > 0 || !p.measured()), p.meetings(p) == 1 && p.latest(p).failed():
		return p
	}
	return nil
}
