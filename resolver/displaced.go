package resolver

import (
	"context"
	"maps"
	"slices"

	"mofedeb/internal/debian/depsolve"
)

// noteDisplaced notes which Debian packages apt would remove to install a dependency. Such
// conflicts are between Debian's own packages, so they do not fail the proof.
func (p *prover) noteDisplaced(ctx context.Context) error {
	users := map[string][]string{}
	for _, m := range p.members {
		for relation := range depsolve.Relations(m.control.Needs() + "," + m.control.Recommends) {
			if !slices.ContainsFunc(p.universe.Candidates(relation), func(c *depsolve.Package) bool { return p.byRecord[c] != nil }) {
				users[relation] = append(users[relation], m.name())
			}
		}
	}
	base, err := p.solver.Install(ctx, depsolve.Request{})
	if err != nil {
		return err
	}
	for _, relation := range slices.Sorted(maps.Keys(users)) {
		victims, err := p.displacedBy(ctx, relation, base.Packages)
		if err != nil {
			return err
		}
		if len(victims) > 0 {
			p.note("%s, a dependency of %s, makes apt remove %s from a node that has one", relation, enumerate(sortedSet(users[relation])), enumerateAll(victims))
		}
	}
	return nil
}

// displacedBy returns the packages that conflict with what a dependency installs, whichever alternatives apt chooses.
func (p *prover) displacedBy(ctx context.Context, relation string, base []*depsolve.Package) (victims []string, err error) {
	answer, err := p.solver.Install(ctx, depsolve.Request{Relations: []string{relation}})
	if err != nil {
		return nil, err
	}
	var suspects []string
	for _, brought := range answer.Packages {
		if slices.Contains(base, brought) {
			continue
		}
		for _, o := range p.suite.universe.Opposed(brought) {
			suspects = append(suspects, o.To.Name)
		}
		for _, o := range p.suite.universe.Opposing(brought) {
			suspects = append(suspects, o.From.Name)
		}
	}
	for _, name := range sortedSet(suspects) {
		together, err := p.solver.Install(ctx, depsolve.Request{Relations: []string{relation}, Names: []string{name}})
		if err != nil {
			return nil, err
		}
		if together.Failure != nil {
			victims = append(victims, name)
		}
	}
	return victims, nil
}
