package resolver

import (
	"context"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
)

// Follows reports whether the suite is a later Debian release than the given one, such as "12".
func (s *Suite) Follows(release string) bool {
	return release != "" && s.Number() != "" && control.CompareVersions(release, s.Number()) < 0
}

// upgrade makes a node of an earlier release what Debian's own upgrade would make of it, so that ours are not blamed
// for that. It returns the packages that cannot stay.
func (s *Suite) upgrade(ctx context.Context, n *node) (removed []string, err error) {
	var upgraded, leftOver []*depsolve.Package
	for _, p := range n.installed {
		switch successors := s.universe.Named(p.Name); {
		case len(successors) > 0:
			upgraded = append(upgraded, successors[0])
		case !s.InDebian(p.Name) && !strings.HasPrefix(p.Name, "mofed-"): // libssl3 lives on in libssl3t64
			leftOver = append(leftOver, p)
		}
	}
	n.installed = slices.Concat(leftOver, upgraded)
	solver := depsolve.NewSolver(s.universe.With(leftOver))
	for {
		answer, err := solver.Install(ctx, depsolve.Request{Names: n.namesToKeep(nil)})
		if err != nil || answer.Failure == nil {
			return removed, err
		}
		i := slices.IndexFunc(n.installed, func(p *depsolve.Package) bool {
			return slices.ContainsFunc(answer.Failure.Packages, func(q *depsolve.Package) bool { return q.Name == p.Name })
		})
		if i < 0 {
			return removed, nil // the proof reports it
		}
		removed, n.installed = append(removed, n.installed[i].Name), slices.Delete(n.installed, i, i+1)
	}
}
