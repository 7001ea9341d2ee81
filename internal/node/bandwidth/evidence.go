package bandwidth

import (
	"slices"

	"mofedeb/internal/node/doctor"
)

// latest returns the last measurement of two ports, which replaces earlier ones. It is empty if there is none.
func (p *port) latest(partner *port) *Pair {
	for _, pair := range slices.Backward(p.pairs) {
		if pair.partner(p) == partner {
			return pair
		}
	}
	return &Pair{}
}

func (p *port) meetings(partner *port) (n int) {
	for _, pair := range p.pairs {
		if pair.partner(p) == partner {
			n++
		}
	}
	return n
}

func (p *port) partners() (all []*port) {
	for _, pair := range p.pairs {
		if q := pair.partner(p); q != p && !slices.Contains(all, q) {
			all = append(all, q)
		}
	}
	return all
}

func (p *port) passesAlone() bool { return p.latest(p).passed() }
func (p *port) measured() bool {
	return slices.ContainsFunc(p.pairs, func(pair *Pair) bool { return pair.passed() || pair.failed() })
}

// passedSince reports whether the port has passed with another, after a wave and at no less than a rate.
func (p *port) passedSince(wave int, limit float64) bool {
	return slices.ContainsFunc(p.pairs, func(pair *Pair) bool { return pair.passed() && !pair.loop() && pair.wave > wave && pair.Limit >= limit })
}

// clears reports whether an end of a failed pair is free of blame for it. An earlier pass does not count, since a link can die during the test.
func (p *port) clears(failed *Pair) bool {
	return failed.witness == p || p.passedSince(failed.wave, failed.Limit)
}

// evidence is what the pairs so far say of a rail.
type evidence struct {
	ports   []*port        // of hosts that are not lost
	paths   []*Pair        // failed, although both ends are cleared
	guilty  map[*port]bool // failed with enough cleared partners
	fastest []float64      // the two highest limits
}

func weigh(r *rail) evidence {
	e := evidence{ports: slices.DeleteFunc(slices.Clone(r.ports), (*port).lost), guilty: map[*port]bool{}}
	limits := []float64{0, 0}
	for _, p := range e.ports {
		limits = append(limits, p.limit())
		for _, q := range p.partners() {
			if pair := p.latest(q); pair.failed() && pair.A.port == p && p.clears(pair) && q.clears(pair) {
				e.paths = append(e.paths, pair)
			}
		}
	}
	slices.Sort(limits)
	e.fastest = limits[len(limits)-2:]
	var guilty []*port
	for _, p := range e.ports {
		if e.convicts(p) || p.failsAlone() {
			guilty = append(guilty, p)
		}
	}
	for _, p := range guilty {
		e.guilty[p] = true
	}
	return e
}

// convicts asks for failures with two cleared partners. A port that is only slow must have been so in a retry, with less traffic around it.
func (e evidence) convicts(p *port) bool {
	blame := e.blame(p)
	return len(blame) >= 2 && slices.ContainsFunc(blame, func(pair *Pair) bool { return pair.Retry || pair.broken() }) &&
		!p.hasFriend() && len(e.neighbours(p)) == 0
}

// neighbours returns the untried ports beside p in the list of hosts, if it looks as though a switch may be at fault.
// They are likely on p's switch, so they would pass with p if only its uplink is slow.
func (e evidence) neighbours(p *port) (ports []*port) {
	for _, q := range p.rail.ports[max(0, p.place-1):min(p.place+2, len(p.rail.ports))] {
		if q != p && !q.lost() && q.limit() >= e.need(p) && p.meetings(q) == 0 && !p.passedSince(0, 0) && (len(e.paths) > 0 || !q.passedSince(0, 0)) {
			ports = append(ports, q)
		}
	}
	return ports
}

// hasFriend reports whether the port has partners with which it passed, and has failed with none of them since.
func (p *port) hasFriend() bool {
	found := false
	for _, pair := range p.pairs {
		if q := pair.partner(p); pair.passed() && q != p && !q.lost() && pair.Limit >= p.limit() {
			if found = true; !p.latest(q).passed() {
				return false
			}
		}
	}
	return found
}

// failsAlone reports whether the port failed with itself, and once more. If its partners all do so too, the cause is a common one.
func (p *port) failsAlone() bool {
	twice := p.meetings(p) >= 2
	return p.latest(p).failed() && (twice && len(p.partners()) == 0 ||
		slices.ContainsFunc(p.partners(), func(q *port) bool { return q.passesAlone() && (twice || p.latest(q).broken()) }))
}

// open returns the failures with others that the port has yet to answer for.
func (e evidence) open(p *port) (pairs []*Pair) {
	for _, q := range p.partners() {
		if pair := p.latest(q); pair.failed() && !p.clears(pair) && (e.guilty[p] || !e.guilty[q] && !q.lost()) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// blame returns those of the open failures whose other end is cleared.
func (e evidence) blame(p *port) []*Pair {
	return slices.DeleteFunc(e.open(p), func(pair *Pair) bool { return !pair.partner(p).clears(pair) })
}

// need is the rate at which the port has to pass: its own, if any other of the rail can match that.
func (e evidence) need(p *port) float64 { return min(p.limit(), e.fastest[0]) }

func (e evidence) sound(p *port) bool {
	return !e.guilty[p] && p.passedSince(0, e.need(p)) && len(e.open(p)) == 0 && !p.latest(p).failed()
}

// onEveryPath reports whether the failed paths all end at one port, which then fails only at times.
func (e evidence) onEveryPath(p *port) bool {
	return len(e.paths) >= 2 && !slices.ContainsFunc(e.paths, func(path *Pair) bool { return path.A.port != p && path.B.port != p }) &&
		slices.ContainsFunc(e.paths, func(path *Pair) bool { return p.meetings(path.partner(p)) > 1 })
}

// conclude marks the rail's ports and paths. It settles for less evidence than weigh, because no more is to be had.
func (r *rail) conclude() {
	e := weigh(r)
	for _, p := range e.ports {
		p.guilty = e.guilty[p] || len(e.blame(p)) > 0 && len(e.paths) == 0 && !p.hasFriend() || e.onEveryPath(p)
	}
	for _, p := range e.ports {
		e.guilty[p] = p.guilty
	}
	for _, p := range e.ports {
		p.undecided = !p.guilty && (len(e.open(p)) > 0 || p.latest(p).failed())
	}
	r.paths = slices.DeleteFunc(e.paths, func(path *Pair) bool { return path.A.port.guilty || path.B.port.guilty })
}

// settle decides between the two ends of a failed pair, if link errors rose at only one.
func (r *rail) settle() {
	ends := r.undecided()
	damaged := slices.DeleteFunc(slices.Clone(ends), func(p *port) bool { return p.risen(doctor.CountsLinkErrors) == "" })
	if len(ends) == 2 && len(damaged) == 1 {
		ends[0].undecided, ends[1].undecided, damaged[0].guilty = false, false, true
	}
}

func (r *rail) undecided() []*port {
	return slices.DeleteFunc(slices.Clone(r.ports), func(p *port) bool { return !p.undecided || p.lost() })
}
