package resolver

import (
	"context"
	"strings"

	"mofedeb/internal/debian/control"
)

func (p *prover) checkRelations(context.Context) error {
	const remedy = "drop that relation with a recipe, or leave the package out with --exclude"
	debian := p.suite.universe
	for _, m := range p.members {
		p.check.Cases++
		name := m.name()
		if p.suite.Has(name) {
			p.report(name, "%s also has a package %s, and apt would put one in place of the other; leave it out with --exclude", strings.TrimSuffix(p.suite.whose(name), "'s"), name)
		}
		for _, o := range debian.Opposed(m.control) {
			switch {
			case m.keepsBack(o):
			case p.suite.onlyFurther[o.To.Name]:
				p.note("%s %s a further source's %s, so a node cannot have both", name, o.Verb, o.Target())
			default:
				p.report(name, "%s %s Debian's %s; %s", name, o.Verb, o.Target(), remedy)
			}
		}
		for _, o := range debian.Opposing(m.control) {
			p.report(name, "%s %s %s %s; %s", p.suite.whose(o.From.Name), o.From.Name, o.Verb, o.Target(), remedy)
		}
		for relation := range control.ScanRelations(m.control.Replaces) {
			// Replaces alone never means a virtual package.
			for _, target := range debian.Targets(m.control, relation) {
				if target.Name == relation.Name && !p.suite.onlyFurther[target.Name] {
					p.report(name, "%s may overwrite the files of Debian's %s, which it Replaces; %s", name, target.Name, remedy)
				}
			}
		}
		for relation := range control.ScanRelations(m.control.Provides) {
			if p.suite.InDebian(relation.Name) && !m.isCompiledFrom(debian, relation.Name) {
				p.report(name, "%s provides %s, and so could be installed in place of Debian's; %s", name, relation.Name, remedy)
			}
		}
	}
	return nil
}
