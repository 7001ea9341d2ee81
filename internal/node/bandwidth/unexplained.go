package bandwidth

import (
	"fmt"
	"slices"

	"mofedeb/internal/finding"
)

// undecidedChecks speaks of the failures that no one port explains.
func (t *test) undecidedChecks() []finding.Check {
	var checks []finding.Check
	var slowRails []string
	var slowPorts []*port
	for _, r := range t.rails {
		ports := r.undecided()
		somePassed := slices.ContainsFunc(r.ports, func(p *port) bool { return p.passedSince(0, 0) })
		switch {
		case len(ports) == 0:
		case len(ports) == 2 && ports[0].latest(ports[1]).failed() && (somePassed || !ports[0].latest(ports[0]).failed()):
			checks = append(checks, t.eitherEnd(ports[0], ports[1]))
		case !somePassed:
			slowRails, slowPorts = append(slowRails, r.name), append(slowPorts, ports...)
		case len(r.paths) == 0: // otherwise the paths' check covers them
			checks = append(checks, check("fabric", finding.Fail, "%s failed, and too few passed to tell which are at fault: %s. Typically, a port %s.",
				count(len(ports), "port"), list(ports), describe(nil, failuresOf(ports))).WithRemedy("Test each of them with two hosts that passed."))
		}
	}
	if len(slowPorts) > 0 {
		c := check("fabric", finding.Fail, "The fabric fails throughout on %s: no pair passed, so no one host is at fault. Typically, a port %s.",
			list(slowRails), describe(nil, failuresOf(slowPorts)))
		if notes := t.notesOn(slowPorts[0].host, slowPorts[0].Port); len(notes) > 0 {
			c.Finding += " Doctor, on one host: " + notes[0].Finding
		}
		checks = append(checks, c.WithRemedy("Look for what all hosts share: switches, MTU, firewall, firmware and power settings. Run `mofedeb doctor` on one."))
	}
	return checks
}

func (t *test) eitherEnd(a, b *port) finding.Check {
	c := check("fabric", finding.Fail, "Paired with %s, %s %s. Nothing tells the two apart: either may be at fault, or the fabric between them.", b, a, describe(a, []*Pair{a.latest(b)}))
	for _, p := range []*port{a, b} {
		if risen := p.risen(nil); risen != "" {
			c.Finding += fmt.Sprintf(" Counters that rose on %s: %s.", p, risen)
		}
		if notes := t.notesOn(p.host, p.Port); len(notes) > 0 {
			c.Finding += fmt.Sprintf(" Doctor, on %s: %s", p.host.name, notes[0].Finding)
		}
	}
	return c.WithRemedy("Add a third host to the test. Check both cables, and the switches between them.")
}

// pathChecks speaks of failed pairs whose ports are sound.
func (t *test) pathChecks() []finding.Check {
	var paths, passing []*Pair
	first, firstFailed, twice := 0, 0, false
	for _, r := range t.rails {
		paths = append(paths, r.paths...)
	}
	for _, pair := range t.pairs {
		a, b := pair.A.port, pair.B.port
		if a.guilty || b.guilty || a.lost() || b.lost() {
			continue
		}
		if pair.failed() && a.latest(b).passed() {
			passing = append(passing, pair)
		}
		if !pair.Retry && pair.Limit > 0 && !a.undecided && !b.undecided {
			if first++; pair.failed() {
				firstFailed++
			}
		}
	}
	for _, path := range paths {
		twice = twice || path.A.port.meetings(path.B.port) > 1 || slices.ContainsFunc(path.A.port.rail.ports, func(p *port) bool { return p.undecided })
	}
	const switches = "Look at the links between switches: `ibdiagnet`, or `ibtracert` for one path."
	switch all := append(passing, paths...); {
	case twice:
		return []finding.Check{check("fabric", finding.Fail, "Ports that pass with others failed in %s, so the fault lies between them: %s. Typically, a port %s.",
			count(len(paths), "pair"), list(paths), describe(nil, paths)).WithRemedy(switches)}
	case firstFailed > 1 && 2*firstFailed > first:
		return []finding.Check{check("fabric", finding.Fail, "The fabric is slow under load: %d of %d pairs failed side by side, and their ports passed with less traffic. Typically, a port %s.",
			firstFailed, first, describe(nil, all)).WithRemedy("The fabric may be oversubscribed, or busy with jobs. %s", switches)}
	case len(all) > 0:
		return []finding.Check{check("fabric", finding.Warn, "%s failed once, but the ports passed when tried again: %s.", count(len(all), "pair"), list(all)).
			WithRemedy("Other traffic may have been in the way. If it recurs, look at the switches on their paths.")}
	}
	return nil
}

// apartChecks speaks of what one host cannot show.
func (t *test) apartChecks() []finding.Check {
	var checks []finding.Check
	if apart := slices.DeleteFunc(slices.Clone(t.pairs), func(p *Pair) bool { return p.Result != Apart || p.Retry }); len(apart) > 0 {
		checks = append(checks, check("fabric", finding.Warn, "These ports work alone, but do not reach each other: %s.", list(apart)).
			WithRemedy("That is normal if they lead to separate networks. Test with a second host."))
	}
	var alone []*port
	for _, r := range t.rails {
		for _, p := range r.ports {
			if p.passesAlone() && !p.guilty && !p.undecided && !p.lost() && !p.passedSince(0, 0) {
				alone = append(alone, p)
			}
		}
	}
	if len(alone) > 0 {
		checks = append(checks, check("fabric", finding.Info, "%s passed only in loopback, which uses no cable.", count(len(alone), "port")))
	}
	return checks
}
