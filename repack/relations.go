package repack

import (
	"context"
	"fmt"
	"slices"

	"mofedeb/internal/debian/control"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

func relationFields() []string {
	return []string{"Pre-Depends", "Depends", "Recommends", "Suggests", "Conflicts", "Breaks", "Replaces", "Provides"}
}

// resolveRelations rewrites the relations, and leaves out what cannot be installed, until nothing more goes.
func (p *planner) resolveRelations(ctx context.Context) error {
	for {
		kept := p.kept()
		for _, d := range kept {
			p.rewriteRelations(d)
		}
		if len(p.kept()) < len(kept) {
			continue
		}
		reasons, err := p.suite.Uninstallable(ctx, mapped(kept, func(d *draft) resolver.Package {
			return resolver.Package{Control: p.control(d).String()}
		}))
		if err != nil {
			return err
		}
		failing := slices.DeleteFunc(kept, func(d *draft) bool { return reasons[d.name] == "" })
		if len(failing) == 0 {
			return nil
		}
		// A metapackage gets another chance, without the members that fail.
		if slices.ContainsFunc(failing, func(d *draft) bool { return !d.isMeta() }) {
			failing = slices.DeleteFunc(failing, (*draft).isMeta)
		}
		for _, d := range failing {
			d.leaveOut(false, "%s", reasons[d.name])
		}
	}
}

func (p *planner) rewriteRelations(d *draft) {
	d.relations, d.lostMembers = map[string]control.Relations{}, map[string]string{}
	for _, field := range []string{"Pre-Depends", "Depends", "Recommends", "Suggests"} {
		for i, choices := range slices.Concat(d.declared[field], d.wanted[field]) {
			if i >= len(d.declared[field]) || !d.recipes.DropsDependency(choices[0].Name) {
				p.addDependency(d, p.fieldFor(field, choices), choices)
			}
		}
		for _, choices := range d.debianLibraries[field] {
			d.addRelation(field, choices)
		}
	}
	if d.isMeta() && len(d.lostMembers) > 0 && len(d.relations["Depends"]) == 0 {
		d.leaveOut(true, "none of the packages that it selects is left")
	}
	for _, field := range []string{"Conflicts", "Breaks", "Replaces"} {
		for _, choices := range d.declared[field] {
			p.addOpposition(d, field, choices[0])
		}
		d.relations[field] = append(d.relations[field], d.wanted[field]...)
	}
	d.relations["Provides"] = slices.Clone(d.wanted["Provides"])
	if d.vendor != nil {
		p.replaceVendorPackage(d)
	}
}

// fieldFor makes a Depends of a Pre-Depends inside the bundle. Only the vendor's preinst,
// which is not carried over, had a use for it, and a Depends that we add could close a cycle.
func (p *planner) fieldFor(field string, choices control.Alternatives) string {
	ours := func(target *draft) bool { return target.debianSubstitute == "" }
	if field == "Pre-Depends" && slices.ContainsFunc(choices, func(r control.Relation) bool { return slices.ContainsFunc(p.inBundle(r.Name), ours) }) {
		return "Depends"
	}
	return field
}

// inBundle returns the packages that a name means: the vendor's, ours, or one that the vendor's provide.
func (p *planner) inBundle(name string) []*draft {
	if found := p.byVendorName[name]; len(found) > 0 {
		if found[0].vendor.name == name {
			return found[:1]
		}
		return found
	}
	if i := slices.IndexFunc(p.drafts, func(d *draft) bool { return d.name == name }); i >= 0 {
		return p.drafts[i : i+1]
	}
	return nil
}

func (p *planner) addDependency(d *draft, field string, choices control.Alternatives) {
	var rewritten control.Alternatives
	var missing string
	intended := true
	// The vendor's installer ignores bounds, so one that nothing meets is not held against the package.
	canBeMet := slices.ContainsFunc(choices, p.canBeMet)
	for _, choice := range choices {
		targets := p.inBundle(choice.Name)
		if len(targets) == 0 && slices.Contains(p.Excluded, choice.Name) {
			if isUserSpace(d.kind) && declaredKind(p.book.For(choice.Name, p.Prefix, p.triplet)) == recipes.Kernel {
				return
			}
			missing = choice.Name + ", which was excluded"
			continue
		}
		if len(targets) == 0 {
			rewritten = append(rewritten, choice)
		}
		for _, target := range targets {
			switch {
			case target == d:
				return
			case target.debianSubstitute != "":
				rewritten = append(rewritten, control.Relation{Name: target.debianSubstitute})
			case canBeMet && !target.meets(choice):
			case isUserSpace(d.kind) && field != "Suggests" && p.bringsKernel(target, nil):
				return
			case target.leftOut != nil && d.isMeta() && target.fallback() != "":
				rewritten = append(rewritten, control.Relation{Name: target.fallback()})
			case target.leftOut != nil:
				missing, intended = target.leftOut.Vendor+", which is left out", intended && target.leftOut.Intended
			default:
				rewritten = append(rewritten, relationTo(d, target, choice, field))
			}
		}
	}
	required := field == "Depends" || field == "Pre-Depends"
	fromDebian := !slices.ContainsFunc(rewritten, func(r control.Relation) bool { return len(p.inBundle(r.Name)) > 0 })
	if required && d.isMeta() && len(rewritten) > 0 && fromDebian && !p.suite.Satisfies(rewritten.String()) {
		rewritten, missing = nil, fmt.Sprintf("%s, which neither the bundle nor Debian %s has", choices, p.suite.Name())
	}
	switch {
	case len(rewritten) > 0:
		d.addRelation(field, rewritten)
	case required && d.isMeta():
		d.lostMembers[choices[0].Name] = "it selected " + missing
	case required:
		d.leaveOut(intended, "it needs %s", missing)
	}
}

// fallback names the package of Debian's that a metapackage selects if this one is left out.
func (d *draft) fallback() string {
	recipe, _ := d.recipes.Last(func(r recipes.Recipe) bool { return r.Fallback != "" })
	return recipe.Fallback
}

// relationTo is exact, so that releases never mix under one prefix. Only the kernel driver
// keeps the vendor's looser bounds: a node may have to stay on an older one.
func relationTo(from, to *draft, original control.Relation, field string) control.Relation {
	switch {
	case field == "Recommends" || field == "Suggests":
		return control.Relation{Name: to.name}
	case from.kind != recipes.Kernel || original.Operator == "=":
		return control.Relation{Name: to.name, Operator: "=", Version: to.version}
	case to.meets(original):
		return to.translate(original)
	}
	return control.Relation{Name: to.name}
}

// bringsKernel reports whether a package is part of the kernel driver, or a metapackage that selects one.
func (p *planner) bringsKernel(d *draft, visited []*draft) bool {
	if d.kind != recipes.Meta || slices.Contains(visited, d) {
		return d.kind == recipes.Kernel
	}
	for _, choice := range slices.Concat(slices.Concat(d.declared["Pre-Depends"], d.declared["Depends"], d.declared["Recommends"])...) {
		if slices.ContainsFunc(p.inBundle(choice.Name), func(member *draft) bool { return p.bringsKernel(member, append(visited, d)) }) {
			return true
		}
	}
	return false
}

// addRelation adds to a field, keeping only the strongest of several bounds on one package.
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

// addOpposition carries over a Conflicts, Breaks or Replaces, unless it touches Debian.
func (p *planner) addOpposition(d *draft, field string, relation control.Relation) {
	targets := p.byVendorName[relation.Name]
	if len(targets) == 0 {
		targets = p.inBundle(relation.Name)
	}
	for _, target := range targets {
		// A virtual name means the packages that provide it, unless it is Debian's.
		meant := target.isNamed(relation.Name) || target.meets(relation) && !p.suite.Has(relation.Name)
		if meant && target != d && target.debianSubstitute == "" {
			d.relations[field] = append(d.relations[field], control.Alternatives{target.translate(relation)})
		}
	}
	if len(targets) == 0 && !p.suite.Has(relation.Name) {
		d.relations[field] = append(d.relations[field], control.Alternatives{relation})
	}
}

// replaceVendorPackage makes our package take the place of the vendor's, where that name is not Debian's.
func (p *planner) replaceVendorPackage(d *draft) {
	free := func(name string) bool {
		return !p.suite.Has(name) && len(p.suite.Opponents(name, d.vendor.version)) == 0
	}
	name := d.vendor.name
	if p.suite.Has(name) {
		return
	}
	d.addRelation("Conflicts", control.Alternatives{{Name: name}})
	d.addRelation("Replaces", control.Alternatives{{Name: name}})
	if !d.isMeta() && !d.staysInPlace() {
		return
	}
	for _, provided := range append(control.Relations{{{Name: name, Operator: "=", Version: d.vendor.version}}}, d.declared["Provides"]...) {
		if free(provided[0].Name) {
			d.addRelation("Provides", provided)
		}
	}
}
