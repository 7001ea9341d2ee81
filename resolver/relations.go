package resolver

import (
	"context"

	"mofedeb/internal/debian/depsolve"
)

func (p *prover) checkRelations(context.Context) error {
	const remedy = "drop that relation with a recipe, or leave the package out with --exclude"
	debian := p.suite.universe
	for _, m := range p.members {
		p.check.Cases++
		name := m.name()
		if p.suite.Has(name) {
			p.report(name, "Debian also has a package %s, and apt would put one in place of the other; leave it out with --exclude", name)
		}
		for _, o := range debian.Opposed(m.control) {
			if !m.keepsBack(o) {
				p.report(name, "%s %s Debian's %s; %s", name, o.Verb, o.Target(), remedy)
			}
		}
		for _, o := range debian.Opposing(m.control) {
			p.report(name, "Debian's %s %s %s; %s", o.From.Name, o.Verb, o.Target(), remedy)
		}
		for atom := range depsolve.Atoms(m.control.Replaces) {
			// Replaces alone never means a virtual package.
			for _, target := range debian.Targets(m.control, atom) {
				if target.Name == atom.Name {
					p.report(name, "%s may overwrite the files of Debian's %s, which it Replaces; %s", name, target.Name, remedy)
				}
			}
		}
		for atom := range depsolve.Atoms(m.control.Provides) {
			if p.suite.Has(atom.Name) && !m.isCompiledFrom(debian, atom.Name) {
				p.report(name, "%s provides %s, and so could be installed in place of Debian's; %s", name, atom.Name, remedy)
			}
		}
	}
	return nil
}
