package resolver

import (
	"context"

	"mofedeb/internal/debian/control"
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
		for relation := range control.ScanRelations(m.control.Replaces) {
			// Replaces alone never means a virtual package.
			for _, target := range debian.Targets(m.control, relation) {
				if target.Name == relation.Name {
					p.report(name, "%s may overwrite the files of Debian's %s, which it Replaces; %s", name, target.Name, remedy)
				}
			}
		}
		for relation := range control.ScanRelations(m.control.Provides) {
			if p.suite.Has(relation.Name) && !m.isCompiledFrom(debian, relation.Name) {
				p.report(name, "%s provides %s, and so could be installed in place of Debian's; %s", name, relation.Name, remedy)
			}
		}
	}
	return nil
}
