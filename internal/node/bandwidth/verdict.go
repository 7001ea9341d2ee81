package bandwidth

import (
	"slices"
	"strings"

	"mofedeb/internal/finding"
	"mofedeb/internal/node/bandwidth/agent"
	"mofedeb/internal/node/doctor"
)

func check(id string, status finding.Status, format string, args ...any) finding.Check {
	c := finding.New(status, format, args...)
	c.ID = id
	return c
}

// checks words the verdict. A failure names only what is at fault, never its partners.
func (t *test) checks() []finding.Check {
	var checks []finding.Check
	var passed []*port
	surveyed := len(slices.DeleteFunc(slices.Clone(t.hosts), func(h *host) bool { return len(h.ports) == 0 }))
	for _, h := range t.hosts {
		if h.loss != nil {
			checks = append(checks, *h.loss)
			continue
		}
		checks = append(checks, t.missingPorts(h, surveyed-1)...)
		for _, p := range h.ports {
			checks = append(checks, t.portChecks(p)...)
			if !p.guilty && !p.undecided && slices.ContainsFunc(p.pairs, (*Pair).passed) {
				passed = append(passed, p)
			}
		}
	}
	return slices.Concat(t.undecidedChecks(), checks, t.pathChecks(), t.apartChecks(), summary(passed))
}

func (t *test) portChecks(p *port) []finding.Check {
	if p.guilty {
		symptom, remedy := describe(p, p.failures()), cable
		if p.latest(p).failed() {
			remedy = "It fails even with itself, which uses no cable. Check its slot and firmware, and run `mofedeb doctor` there."
		}
		return []finding.Check{t.withDoctor(check("port", finding.Fail, "%s.%s", symptom, p.counterSentence()), p.host, p.Port, remedy)}
	}
	var checks []finding.Check
	if p.lesser() {
		c := check("port", finding.Warn, "its link or its PCIe slot allows %s, where most like ports have %s.", gbps(p.limit()), gbps(p.rail.usual))
		checks = append(checks, t.withDoctor(c, p.host, p.Port, "If it should be as fast as they are, check its cable, its switch port and its slot."))
	}
	if risen := p.risen(doctor.CountsLinkErrors); risen != "" && !p.undecided {
		checks = append(checks, check("counters", finding.Warn, "link errors rose during the test: %s.", risen).WithRemedy("Reseat or replace its cable.").About(p.String()))
	}
	if !p.measured() {
		checks = append(checks, check("port", finding.Unknown, "not measured, because its partners were lost.").About(p.String()))
	}
	return checks
}

const cable = "Check its cable and its switch port, and run `mofedeb doctor` there."

// withDoctor adds what doctor knows of a port, and the first of its remedies.
func (t *test) withDoctor(c finding.Check, h *host, p agent.Port, remedy string) finding.Check {
	const most = 2
	notes := t.notesOn(h, p)
	if len(notes) > 0 {
		c.Finding += " Doctor:"
	}
	for _, note := range notes[:min(most, len(notes))] {
		c.Finding += " " + strings.TrimPrefix(note.Finding, p.Name()+": ")
	}
	if c.Remedy = remedy; len(notes) > 0 && notes[0].IsProblem() && notes[0].Remedy != "" {
		c.Remedy = notes[0].Remedy
	}
	return c.About(h.name + " " + p.Name())
}

// notesOn returns doctor's findings on the port, then those on its host that could explain how it failed.
func (t *test) notesOn(h *host, p agent.Port) []agent.Note {
	var wider []string
	for _, own := range h.ports {
		if own.Name() == p.Name() && slices.ContainsFunc(own.failures(), (*Pair).broken) {
			wider = []string{"verbs", "memlock"}
		}
	}
	var near, far []agent.Note
	for _, note := range h.notes {
		switch {
		case note.About != "" && slices.Contains([]string{p.Name(), p.Adapter, p.Address}, note.About):
			near = append(near, note)
		case slices.ContainsFunc(h.all, func(other agent.Port) bool { return note.About == other.Name() }) || !note.IsProblem():
		case slices.Contains(wider, note.ID), t.GPU && (note.ID == "pcie" || note.ID == "peermem"):
			far = append(far, note)
		}
	}
	notes := append(near, far...)
	slices.SortStableFunc(notes, func(a, b agent.Note) int { return finding.WorstFirst(a.AtWorst(finding.Warn), b.AtWorst(finding.Warn)) })
	return notes
}

// missingPorts finds the rails that most hosts are on, and this one is not. Between two hosts, the odd port may be a spare.
func (t *test) missingPorts(h *host, others int) []finding.Check {
	var checks []finding.Check
	for _, r := range t.rails {
		if 2*len(r.ports) <= others || r.portOf(h) != nil {
			continue
		}
		h.lacking = true
		where := count(len(r.ports), "other host")
		i := slices.IndexFunc(h.all, func(p agent.Port) bool { return p.Name() == r.name })
		if i < 0 || h.all[i].Active {
			checks = append(checks, check("port", finding.Warn, "it has no port like %s, which is active on %s.", r.name, where).
				WithRemedy("If it should have one, `mofedeb doctor` there says what is missing.").About(h.name))
			continue
		}
		c := check("port", finding.Fail, "not active, although it is on %s.", where)
		if others == 1 {
			c.Status = finding.Warn
		}
		checks = append(checks, t.withDoctor(c, h, h.all[i], cable))
	}
	return checks
}

func summary(passed []*port) []finding.Check {
	if len(passed) == 0 {
		return nil
	}
	var rates, latencies []float64
	var notes []string
	hosts := map[*host]bool{}
	for _, p := range passed {
		hosts[p.host], rates = true, append(rates, p.shown().gbps())
		if latency := p.shown().Latency; latency > 0 {
			latencies = append(latencies, latency)
		}
		if p.limit() == 0 {
			notes = append(notes, " Ports with no true rate, as on soft-RoCE, were judged only against each other.")
		}
		if p.Route != "" {
			notes = append(notes, " GPU memory moved through "+p.Route+".")
		}
	}
	slices.Sort(notes)
	return []finding.Check{check("bandwidth", finding.OK, "%s of %s passed: median %s, lowest %s, latency %s.%s", count(len(passed), "port"), count(len(hosts), "host"),
		gbps(quantile(rates, 0.5)), gbps(slices.Min(rates)), microseconds(quantile(latencies, 0.5)), strings.Join(slices.Compact(notes), ""))}
}
