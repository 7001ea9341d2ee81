package repack

import (
	"slices"

	"mofedeb/internal/debian/control"
)

// isNamed reports whether a name is the package's own, ours or the vendor's, and not one that it provides.
func (d *draft) isNamed(name string) bool {
	return name == d.name || d.vendor != nil && name == d.vendor.name
}

// meets reports whether dpkg would take a relation to mean the package, as the vendor ships it.
func (d *draft) meets(relation control.Relation) bool {
	switch {
	case relation.Name == d.name:
		return relation.Allows(d.version)
	case d.isNamed(relation.Name):
		return relation.Allows(d.vendor.version)
	}
	return slices.ContainsFunc(slices.Concat(d.declared["Provides"]...), func(provided control.Relation) bool {
		return provided.Name == relation.Name && (relation.Operator == "" || provided.Version != "" && relation.Allows(provided.Version))
	})
}

// canBeMet reports whether the bundle has what a relation asks for, or else Debian.
func (p *planner) canBeMet(relation control.Relation) bool {
	targets := p.inBundle(relation.Name)
	return len(targets) == 0 && p.suite.Satisfies(relation.String()) ||
		slices.ContainsFunc(targets, func(target *draft) bool { return target.debianSubstitute != "" || target.meets(relation) })
}

// translate returns a relation that means our package just if the vendor's meant the original.
// Our version is higher, so a bound that would now judge otherwise moves to it.
func (d *draft) translate(relation control.Relation) control.Relation {
	if !d.isNamed(relation.Name) {
		return control.Relation{Name: d.name} // the bound was on what it provides
	}
	ours := control.Relation{Name: d.name, Operator: relation.Operator, Version: relation.Version}
	if meant := d.meets(relation); meant != ours.Allows(d.version) {
		inclusive := map[string]string{"<<": "<=", "<=": "<=", "=": "=", ">=": ">=", ">>": ">="}
		exclusive := map[string]string{"<<": "<<", "<=": "<<", "=": "<<", ">=": ">>", ">>": ">>"}
		ours.Operator, ours.Version = exclusive[relation.Operator], d.version
		if meant {
			ours.Operator = inclusive[relation.Operator]
		}
	}
	return ours
}
