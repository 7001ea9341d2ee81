// Package fleet compares the reports of many nodes, and names the nodes that differ from others with the same hardware.
package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A Comparison is what a fleet has in common, and where it differs.
type Comparison struct {
	Nodes       int          `json:"nodes"`
	Groups      []Group      `json:"groups"`
	Differences []Difference `json:"differences"`
	Unreadable  []Unreadable `json:"unreadable"`
}

// A Group is a set of identical nodes with the same models of adapter and GPU.
type Group struct {
	Nodes    []string          `json:"nodes"`
	Usual    map[string]string `json:"usual"`
	Findings []string          `json:"findings"` // those that they all have

	failing bool
}

// A Difference is a value in which some nodes differ from most nodes with the same hardware.
type Difference struct {
	Trait string   `json:"trait"`
	Value string   `json:"value"`
	Usual string   `json:"usual"`
	Nodes []string `json:"nodes"`
}

// Unreadable is a file that holds no report, as from a node that did not answer.
type Unreadable struct {
	File  string `json:"file"`
	Error string `json:"error"`
}

// Sound reports whether all nodes answered, match the other nodes with the same hardware, and failed no check.
func (c *Comparison) Sound() bool {
	return len(c.Differences)+len(c.Unreadable) == 0 && !slices.ContainsFunc(c.Groups, func(g Group) bool { return g.failing })
}

// Compare reads files that doctor --json wrote.
func Compare(files []string) (*Comparison, error) {
	nodes, unreadable := readNodes(files)
	if len(nodes) == 0 {
		return nil, fmt.Errorf("%s: %s; pass the files that mofedeb doctor --json wrote", unreadable[0].File, unreadable[0].Error)
	}
	c := &Comparison{Nodes: len(files), Differences: []Difference{}, Unreadable: unreadable}
	for _, members := range byMake(nodes) {
		c.compare(members)
	}
	// The rarest first: one odd node matters more than a rollout that is half done.
	slices.SortStableFunc(c.Differences, func(a, b Difference) int { return len(a.Nodes) - len(b.Nodes) })
	return c, nil
}

// byMake groups nodes by their models of adapter and GPU, the largest group first. That separates GPU nodes from storage nodes,
// say. A very small group joins the most similar large one, where its hardware shows up as a difference.
func byMake(nodes []*node) [][]*node {
	makes := map[[2]string][]*node{}
	for _, n := range nodes {
		makes[n.make] = append(makes[n.make], n)
	}
	var parts [][]*node
	for _, part := range slices.SortedFunc(maps.Values(makes), func(a, b []*node) int { return cmp.Or(len(b)-len(a), cmp.Compare(a[0].name, b[0].name)) }) {
		if len(parts) == 0 || len(part) >= max(3, len(nodes)/50) {
			parts = append(parts, part)
			continue
		}
		nearest := max(0, slices.IndexFunc(parts, func(p []*node) bool { return p[0].make[1] == part[0].make[1] }))
		parts[nearest] = append(parts[nearest], part...)
	}
	return parts
}

func (c *Comparison) compare(members []*node) {
	group, odd := Group{Nodes: []string{}, Usual: map[string]string{}, Findings: []string{}}, map[string]bool{}
	note := func(d Difference) {
		c.Differences = append(c.Differences, d)
		for _, name := range d.Nodes {
			odd[name] = true
		}
	}
	for i, trait := range traits {
		holders := map[string][]string{}
		for _, n := range members {
			if n.values[i] != unknown {
				holders[n.values[i]] = append(holders[n.values[i]], n.name)
			}
		}
		// In a tie, the higher value counts as the usual one: more ports, or the newer version.
		values := slices.SortedFunc(maps.Keys(holders), func(a, b string) int { return cmp.Or(len(holders[b])-len(holders[a]), cmp.Compare(b, a)) })
		for _, value := range values {
			if group.Usual[trait.name] = values[0]; value != values[0] {
				note(Difference{trait.name, value, values[0], holders[value]})
			}
		}
	}
	holders, samples := map[string][]string{}, map[string]finding{}
	for _, n := range members {
		for key, f := range n.findings {
			if holders[key] = append(holders[key], n.name); len(holders[key]) == 1 {
				samples[key] = f
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(holders)) {
		f := samples[key]
		if len(holders[key])*2 <= len(members) {
			note(Difference{Trait: findingTrait, Value: f.text, Nodes: holders[key]})
			continue
		}
		group.failing = group.failing || f.failed
		if group.Findings = append(group.Findings, f.text); len(holders[key]) < len(members) {
			d := Difference{Trait: findingTrait, Usual: f.text}
			for _, n := range members {
				if _, has := n.findings[key]; !has {
					d.Nodes = append(d.Nodes, n.name)
				}
			}
			note(d)
		}
	}
	for _, n := range members {
		if !odd[n.name] {
			group.Nodes = append(group.Nodes, n.name)
		}
	}
	c.Groups = append(c.Groups, group)
}
