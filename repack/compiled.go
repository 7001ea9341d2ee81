package repack

import (
	"cmp"

	"mofedeb/internal/debian/control"
	"mofedeb/recipes"
)

// planSelections gives a release that was compiled from source the metapackages that a binary bundle has.
func (p *planner) planSelections() {
	if len(p.Sources) == 0 {
		return
	}
	for _, name := range p.book.Selections() {
		if len(p.inBundle(name)) > 0 {
			continue
		}
		set := p.book.For(name, p.Prefix, p.triplet)
		kind := cmp.Or(declaredKind(set), recipes.Meta)
		var members control.Relations
		for _, d := range p.kept() {
			if d.vendor != nil && !d.isMeta() && set.Selects(d.vendor.name) && (kind == recipes.Meta || d.kind == recipes.User) {
				members = append(members, control.Alternatives{{Name: d.vendor.name}})
			}
		}
		if len(members) == 0 {
			continue
		}
		d := p.generate(ourName(name, set), kind, "NVIDIA's InfiniBand stack, as "+name+" selects it\n"+
			"This metapackage takes the place of the vendor's, in a release that was\ncompiled from source.")
		d.declared = map[string]control.Relations{"Depends": members}
		for _, field := range []string{"Conflicts", "Replaces", "Provides"} {
			d.wantName(field, name)
		}
	}
}
