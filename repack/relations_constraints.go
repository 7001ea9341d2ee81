package repack

import (
	"slices"

	"mofedeb/internal/debian/control"
	"mofedeb/recipes"
)

// isNamed reports whether name is the package's real name, ours or the vendor's, and not a virtual one.
func (d *draft) isNamed(name string) bool {
	return name == d.name || d.vendor != nil && name == d.vendor.name
}

// meets reports whether the package, as the vendor ships it, satisfies a relation.
func (d *draft) meets(relation control.Relation) bool {
	switch {
	case relation.Name == d.name:
		return relation.Allows(d.version.String())
	case d.isNamed(relation.Name):
		return relation.Allows(d.vendor.version)
	}
	return slices.ContainsFunc(slices.Concat(d.declared["Provides"]...), func(provided control.Relation) bool {
		return provided.Name == relation.Name && (relation.Operator == "" || provided.Version != "" && relation.Allows(provided.Version))
	})
}

// canBeMet reports whether the bundle satisfies a relation. For a name that the bundle lacks, it asks Debian.
func (r relationRewriter) canBeMet(relation control.Relation) bool {
	targets := r.drafts.named(relation.Name)
	return len(targets) == 0 && r.suite.Satisfies(relation.String()) ||
		slices.ContainsFunc(targets, func(target *draft) bool { return target.debianSubstitute != "" || target.meets(relation) })
}

// translate rewrites a relation to name our package. Our suffix makes the version higher,
// so a version constraint is rewritten if the suffix would change its result.
func (d *draft) translate(relation control.Relation) control.Relation {
	if !d.isNamed(relation.Name) {
		return control.Relation{Name: d.name} // the constraint was on a virtual package
	}
	ours := control.Relation{Name: d.name, Operator: relation.Operator, Version: relation.Version}
	if meant := d.meets(relation); meant != ours.Allows(d.version.String()) {
		inclusive := map[string]string{"<<": "<=", "<=": "<=", "=": "=", ">=": ">=", ">>": ">="}
		exclusive := map[string]string{"<<": "<<", "<=": "<<", "=": "<<", ">=": ">>", ">>": ">>"}
		ours.Operator, ours.Version = exclusive[relation.Operator], d.version.String()
		if meant {
			ours.Operator = inclusive[relation.Operator]
		}
	}
	return ours
}

// relationTo returns a dependency on the exact version, so that releases never mix under one prefix.
// Only the kernel driver keeps the vendor's looser constraints, because a node may have to stay on an older driver.
func relationTo(from, to *draft, original control.Relation, field string) control.Relation {
	switch {
	case field == "Recommends" || field == "Suggests":
		return control.Relation{Name: to.name}
	case from.kind != recipes.Kernel || original.Operator == "=":
		return control.Relation{Name: to.name, Operator: "=", Version: to.version.String()}
	case to.meets(original):
		return to.translate(original)
	}
	return control.Relation{Name: to.name}
}

// addRelation adds to a field. Of several version constraints on one package, it keeps the strongest.
func (d *draft) addRelation(field string, choices control.Alternatives) {
	for i, earlier := range d.relations[field] {
		if slices.Equal(earlier, choices) {
			return
		}
		if len(earlier) > 1 || len(choices) > 1 || earlier[0].Name != choices[0].Name {
			continue
		}
		switch old, added := earlier[0], choices[0]; {
		case added.Operator == "" || (added.Operator == ">=" && old.Operator == ">=" && added.Allows(old.Version)):
			return
		case old.Operator == "" || (added.Operator == ">=" && old.Operator == ">="):
			d.relations[field][i] = choices
			return
		}
	}
	sameName := func(other control.Alternatives) bool { return other[0].Name == choices[0].Name }
	if (field == "Suggests" || field == "Recommends") && slices.ContainsFunc(d.relations["Depends"], sameName) {
		return
	}
	d.relations[field] = append(d.relations[field], choices)
}
