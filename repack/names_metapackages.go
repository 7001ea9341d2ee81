package repack

import (
	"cmp"
	"fmt"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/recipes"
)

// addMetapackages gives a release that was compiled from source the metapackages that a binary bundle has.
func (n namer) addMetapackages(drafts *draftSet, names []string) error {
	for _, name := range names {
		if len(drafts.named(name)) > 0 {
			continue
		}
		set := n.recipesFor(name)
		kind := cmp.Or(declaredKind(set), recipes.Meta)
		var members control.Relations
		for _, d := range drafts.kept() {
			if d.vendor != nil && !d.isMeta() && set.Selects(d.vendor.name) && (kind == recipes.Meta || d.kind == recipes.User) {
				members = append(members, control.Alternatives{{Name: d.vendor.name}})
			}
		}
		if len(members) == 0 {
			continue
		}
		described, _ := set.Last(func(r recipes.Recipe) bool { return r.Description != "" })
		d := drafts.generate(ourName(name, set), kind, cmp.Or(strings.TrimSpace(described.Description), "NVIDIA's InfiniBand stack, as "+name+" selects it\n"+
			"This metapackage takes the place of the vendor's, in a release that was\ncompiled from source."))
		d.declared = map[string]control.Relations{"Depends": members}
		for _, field := range []string{"Conflicts", "Replaces", "Provides"} {
			d.wantName(field, name)
		}
		if err := d.wantByRecipes(set); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
