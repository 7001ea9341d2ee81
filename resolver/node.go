package resolver

import (
	"errors"
	"fmt"
	"slices"

	"mofedeb/internal/debian/depsolve"
)

// A node is what a dpkg status file says is installed.
type node struct {
	installed []*depsolve.Package
	foreign   int // packages of other architectures
}

func (s *Suite) parseNode(status string) (*node, error) {
	const remedy = "pass a copy of the node's /var/lib/dpkg/status"
	packages, err := depsolve.Parse(status)
	if err != nil {
		return nil, fmt.Errorf("cannot read the status file: %w; %s", err, remedy)
	}
	n := &node{}
	for _, p := range packages {
		switch {
		case p.Status == "":
			return nil, fmt.Errorf("in the status file, %s has no Status field; %s", p.Name, remedy)
		case !p.Installed():
		case p.Version == "":
			return nil, fmt.Errorf("in the status file, %s has no Version field; %s", p.Name, remedy)
		case p.Architecture == s.architecture || p.Architecture == "all":
			n.installed = append(n.installed, p)
		case p.Name == "dpkg":
			return nil, fmt.Errorf("the status file is from a node with the architecture %s, not %s", p.Architecture, s.architecture)
		default:
			n.foreign++
		}
	}
	if len(n.installed) == 0 {
		return nil, errors.New("the status file lists no installed package; " + remedy)
	}
	return n, nil
}

// namesToKeep leaves out the packages under proof, some of which exclude each other by design.
func (n *node) namesToKeep(members []*member) []string {
	var names []string
	for _, p := range n.installed {
		if !slices.ContainsFunc(members, func(m *member) bool { return m.name() == p.Name }) {
			names = append(names, p.Name)
		}
	}
	return names
}

// advice recognises a node that still has the vendor's own packages.
func (n *node) advice(all *set, failure *depsolve.Failure) string {
	for _, o := range failure.Oppositions {
		if n != nil && all.byRecord[o.From] != nil && slices.Contains(n.installed, o.To) && !all.suite.Has(o.To.Name) {
			return "; if that is the vendor's own package, run mofedeb migrate on the node"
		}
	}
	return ""
}
