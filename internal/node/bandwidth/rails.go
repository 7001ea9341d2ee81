package bandwidth

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/node/bandwidth/agent"
)

// A port is an active port under test.
type port struct {
	agent.Port
	host  *host
	index int // in the host's survey
	rail  *rail
	place int // in its rail
	pairs []*Pair
	after map[string]uint64 // its counters at the end

	guilty    bool // it is at fault
	undecided bool // it failed, but so did its partners
}

func (p *port) String() string { return p.host.name + " " + p.Name() }
func (p *port) lost() bool     { return p.host.loss != nil }

// limit is what the port can carry, in Gb/s. It is 0 if the port has no true rate.
func (p *port) limit() float64 {
	if p.PCIe > 0 {
		return max(0, min(p.Rate, p.PCIe))
	}
	return max(0, p.Rate)
}

// lesser reports whether the port can carry less than most of its rail.
func (p *port) lesser() bool { return p.limit() > 0 && p.limit() < p.rail.usual }

// shares lists what the port must have to itself during a run: its card's PCIe link, and its GPU's.
// Software devices have no address, so those of one host take turns.
func (p *port) shares() []string {
	shares := []string{p.host.name + " " + strings.TrimSuffix(p.Address, path.Ext(p.Address))}
	if p.GPU != "" {
		shares = append(shares, p.host.name+" "+p.GPU)
	}
	return shares
}

// A rail is a set of like ports, which are tested with each other.
type rail struct {
	name, network string
	ports         []*port
	usual         float64 // the median of their limits
	local         bool    // they are all of one host
	paths         []*Pair // failed, although both ends passed with others
}

// findRails takes ports of one name for alike. Debian names an adapter after its slot, so rails
// that have no host in common are then joined, in the order of their PCI addresses.
func findRails(hosts []*host) []*rail {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return h.loss != nil })
	local := len(hosts) == 1
	byName := map[string]*rail{}
	for _, h := range hosts {
		for _, p := range h.ports {
			key := p.Network + " " + p.Name()
			byName[key] = cmp.Or(byName[key], &rail{name: p.Name(), network: p.Network, local: local})
			byName[key].ports = append(byName[key].ports, p)
		}
	}
	var rails []*rail
	for _, r := range slices.SortedFunc(maps.Values(byName), func(a, b *rail) int {
		return cmp.Or(len(b.ports)-len(a.ports), inSlotOrder(a, b))
	}) {
		into := r
		if i := slices.IndexFunc(rails, func(other *rail) bool { return other.network == r.network && (local || !other.meets(r)) }); i >= 0 {
			into = rails[i]
			into.ports = append(into.ports, r.ports...)
		} else {
			rails = append(rails, r)
		}
		for _, p := range r.ports {
			p.rail = into
		}
	}
	for _, r := range rails {
		var limits []float64
		for i, p := range r.ports {
			p.place, limits = i, append(limits, p.limit())
		}
		if !local { // one host's ports may well be of different kinds
			r.usual = quantile(limits, 0.5)
		}
	}
	slices.SortFunc(rails, inSlotOrder)
	return rails
}

func inSlotOrder(a, b *rail) int {
	return cmp.Or(cmp.Compare(a.ports[0].Address, b.ports[0].Address), len(a.name)-len(b.name), cmp.Compare(a.name, b.name), cmp.Compare(a.network, b.network))
}

// meets reports whether a host has a port in both rails.
func (r *rail) meets(other *rail) bool {
	return slices.ContainsFunc(other.ports, func(p *port) bool { return r.portOf(p.host) != nil })
}

func (r *rail) portOf(h *host) *port { return h.find(func(p *port) bool { return p.rail == r }) }

func (h *host) find(match func(*port) bool) *port {
	if i := slices.IndexFunc(h.ports, match); i >= 0 {
		return h.ports[i]
	}
	return nil
}

// quantile sorts values, and returns the one at that share of the way up. A tie goes to the nearer end, and the median's upwards.
func quantile(values []float64, share float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	last := len(values) - 1
	if share < 0.5 {
		return values[int(share*float64(last))]
	}
	return values[last-int((1-share)*float64(last))]
}
