package resolver

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/debian/system"
)

// A node is what a dpkg status file says is installed.
type node struct {
	installed []*depsolve.Package
	release   string // of Debian, such as "12"; "" if unknown
	foreign   int    // packages of other architectures
}

func (s *Suite) parseNode(status string) (*node, error) {
	const remedy = "pass a copy of the node's /var/lib/dpkg/status"
	packages, err := system.ParseStatus(status)
	if err != nil {
		return nil, fmt.Errorf("cannot read the status file: %w; %s", err, remedy)
	}
	if architecture := packages.Architecture(); architecture != "" && architecture != s.architecture {
		return nil, fmt.Errorf("the status file is from a node with the architecture %s, not %s", architecture, s.architecture)
	}
	n := &node{installed: packages.Native(s.architecture), release: packages.Release()}
	n.foreign = len(packages.Installed()) - len(n.installed)
	if len(n.installed) == 0 {
		return nil, errors.New("the status file lists no installed package; " + remedy)
	}
	return n, nil
}

// namesToKeep omits the packages being checked, and ours of any other release: some of them conflict with each other by design.
func (n *node) namesToKeep(members []*member) []string {
	var names []string
	for _, p := range n.installed {
		if !strings.HasPrefix(p.Name, "mofed-") && !slices.ContainsFunc(members, func(m *member) bool { return m.name() == p.Name }) {
			names = append(names, p.Name)
		}
	}
	return names
}

// advice recognises a node that still has the vendor's own packages.
func (n *node) advice(all *set, failure *depsolve.Failure) string {
	for _, o := range failure.Oppositions {
		if n != nil && all.byRecord[o.From] != nil && slices.Contains(n.installed, o.To) && !all.suite.InDebian(o.To.Name) {
			return "; if that is the vendor's own package, run mofedeb migrate on the node"
		}
	}
	return ""
}
