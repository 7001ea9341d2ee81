package bandwidth

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// failures returns the port's failed pairs. It leaves out those that another port may explain, unless no others are left.
func (p *port) failures() []*Pair {
	all := slices.DeleteFunc(slices.Clone(p.pairs), func(pair *Pair) bool { return !pair.failed() })
	own := slices.DeleteFunc(slices.Clone(all), func(pair *Pair) bool { return pair.partner(p).guilty || pair.loop() })
	if len(own) > 0 {
		return own
	}
	return all
}

func failuresOf(ports []*port) (pairs []*Pair) {
	for _, p := range ports {
		pairs = append(pairs, p.failures()...)
	}
	return pairs
}

// shown returns the measurement that stands for the port: its median failure, or else its best pass. One with another port comes first.
func (p *port) shown() *Pair {
	if failures := p.failures(); p.guilty || p.undecided {
		return typical(failures)
	}
	best := &Pair{}
	for _, pair := range p.pairs {
		if pair.passed() && (!best.passed() || best.loop() && !pair.loop() || best.loop() == pair.loop() && pair.gbps() > best.gbps()) {
			best = pair
		}
	}
	return best
}

func typical(pairs []*Pair) *Pair {
	return slices.SortedStableFunc(slices.Values(pairs), func(a, b *Pair) int { return cmp.Compare(a.gbps(), b.gbps()) })[len(pairs)/2]
}

// describe says how failed pairs look from one port, or from any if that is nil. The text lacks its subject, and names no host.
func describe(p *port, failures []*Pair) string {
	pair := typical(failures)
	own, other := pair.ends(cmp.Or(p, pair.A.port))
	var text string
	switch slowOut, slowIn := own.Sent < pair.expected.gbps, other.Sent < pair.expected.gbps; {
	case pair.Result == Broken && own.Error != "":
		text = "moves no traffic: " + own.Error
	case pair.Result == Broken:
		text = "moves no traffic: at the other end, " + other.Error
	case pair.Result == Late:
		text = fmt.Sprintf("has a latency of %s, where its siblings allow %s", microseconds(pair.Latency), microseconds(pair.expected.latency))
	case max(own.Sent, other.Sent) <= 0:
		text = "moves no traffic"
	case slowOut && !slowIn:
		text = fmt.Sprintf("sends only %s, but receives %s; %s", gbps(own.Sent), gbps(other.Sent), pair.standardText())
	case slowIn && !slowOut:
		text = fmt.Sprintf("receives only %s, but sends %s; %s", gbps(other.Sent), gbps(own.Sent), pair.standardText())
	default:
		text = fmt.Sprintf("moves only %s; %s", gbps(pair.gbps()), pair.standardText())
	}
	if p != nil && p.GPU != "" {
		text += fmt.Sprintf(" (GPU %s, through %s)", p.GPU, p.Route)
	}
	return text
}

func (p *Pair) standardText() string {
	if p.expected.gbps > passShare*p.Limit {
		return "its siblings reach " + gbps(p.expected.gbps/siblingShare)
	}
	of := "the link's"
	if p.Limit < min(p.A.port.Rate, p.B.port.Rate) {
		of = "PCIe's"
	}
	return fmt.Sprintf("a pass is %s, %.0f%% of %s %s", number(p.expected.gbps), 100*passShare, of, number(p.Limit))
}

// risen lists the error counters that rose during the test: all of them, or those that keep accepts.
func (p *port) risen(keep func(counter string) bool) string {
	var risen []string
	for _, counter := range slices.Sorted(maps.Keys(p.after)) {
		if before, after := p.Counters[counter], p.after[counter]; after > before && (keep == nil || keep(counter)) {
			risen = append(risen, fmt.Sprintf("%s +%d", counter, after-before))
		}
	}
	return strings.Join(risen, ", ")
}

func (p *port) counterSentence() string {
	if risen := p.risen(nil); risen != "" {
		return " Counters that rose: " + risen + "."
	}
	return ""
}

func (p *Pair) String() string {
	if p.loop() {
		return p.A.port.String()
	}
	return p.A.port.String() + " with " + p.B.port.String()
}

func list[T any](items []T) string {
	const shown = 3
	var names []string
	for _, item := range items[:min(len(items), shown)] {
		names = append(names, fmt.Sprint(item))
	}
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(items)-shown)
	}
	return strings.Join(names, ", ")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func number(value float64) string {
	switch {
	case value >= 100 || value <= 0:
		return fmt.Sprintf("%.0f", value)
	case value >= 1:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.3f", value)
}

func gbps(value float64) string         { return number(value) + " Gb/s" }
func microseconds(value float64) string { return number(value) + " us" }
