package repack

import (
	"context"
	"fmt"
	"slices"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/driver/dkms"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

func relationFields() []string {
	return []string{"Pre-Depends", "Depends", "Recommends", "Suggests", "Conflicts", "Breaks", "Replaces", "Provides"}
}

// relationRewriter turns the vendor's relation fields into ours (rule 2),
// and leaves out the packages that cannot be installed (rule 7).
type relationRewriter struct {
	drafts *draftSet
	suite  *resolver.Suite
	// excluded names the vendor's packages that were taken out before the scan.
	excluded   []string
	recipesFor func(vendorName string) recipes.Set
}

// resolve rewrites the relations and leaves out uninstallable packages, until all that remain can be installed.
// outline describes a draft to the solver.
func (r relationRewriter) resolve(ctx context.Context, outline func(*draft) Package) error {
	for {
		kept := r.drafts.kept()
		for _, d := range kept {
			r.rewrite(d)
		}
		if len(r.drafts.kept()) < len(kept) {
			continue
		}
		reasons, err := r.suite.Uninstallable(ctx, mapped(kept, func(d *draft) resolver.Package {
			return resolver.Package{Control: outline(d).Control()}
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

func (r relationRewriter) rewrite(d *draft) {
	d.relations, d.lostMembers = map[string]control.Relations{}, map[string]string{}
	for _, field := range []string{"Pre-Depends", "Depends", "Recommends", "Suggests"} {
		for i, choices := range slices.Concat(d.declared[field], d.wanted[field]) {
			if i >= len(d.declared[field]) || !d.recipes.DropsDependency(choices[0].Name) {
				r.addDependency(d, r.fieldFor(field, choices), choices)
			}
		}
		for _, choices := range d.verbatim[field] {
			d.addRelation(field, choices)
		}
	}
	if d.isMeta() && len(d.lostMembers) > 0 && len(d.relations["Depends"]) == 0 {
		d.leaveOut(true, "none of the packages that it selects is left")
	}
	for _, field := range []string{"Conflicts", "Breaks", "Replaces"} {
		for _, choices := range d.declared[field] {
			r.addOpposition(d, field, choices[0])
		}
		d.relations[field] = append(d.relations[field], d.wanted[field]...)
	}
	d.relations["Provides"] = slices.Clone(d.wanted["Provides"])
	if d.vendor != nil {
		r.replaceVendorPackage(d)
	}
	for _, choices := range slices.Concat(d.relations["Conflicts"], d.relations["Breaks"]) {
		choices[0] = dkms.SpareSignpost(choices[0])
	}
}

// fieldFor turns a Pre-Depends on a package of the bundle into a Depends. Only the vendor's preinst needed it,
// and we do not ship that. With a Depends that we add, a Pre-Depends could form a cycle.
func (r relationRewriter) fieldFor(field string, choices control.Alternatives) string {
	ours := func(target *draft) bool { return target.debianSubstitute == "" }
	if field == "Pre-Depends" && slices.ContainsFunc(choices, func(choice control.Relation) bool { return slices.ContainsFunc(r.drafts.named(choice.Name), ours) }) {
		return "Depends"
	}
	return field
}

func (r relationRewriter) addDependency(d *draft, field string, choices control.Alternatives) {
	var rewritten control.Alternatives
	var missing string
	intended := true
	// The vendor's installer ignores version constraints, so we ignore one that no package meets.
	canBeMet := slices.ContainsFunc(choices, r.canBeMet)
	for _, choice := range choices {
		targets := r.drafts.named(choice.Name)
		if len(targets) == 0 && slices.Contains(r.excluded, choice.Name) {
			if isUserSpace(d.kind) && declaredKind(r.recipesFor(choice.Name)) == recipes.Kernel {
				return
			}
			missing = choice.Name + ", which was excluded"
			continue
		}
		if len(targets) == 0 && len(choices) == 1 && choice.Operator == "" && r.suite.IsEssential(choice.Name) {
			return // Debian's policy forbids naming it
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
			case isUserSpace(d.kind) && field != "Suggests" && r.bringsKernel(target, nil):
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
	fromDebian := !slices.ContainsFunc(rewritten, func(choice control.Relation) bool { return len(r.drafts.named(choice.Name)) > 0 })
	if required && d.isMeta() && len(rewritten) > 0 && fromDebian && !r.suite.Satisfies(rewritten.String()) {
		rewritten, missing = nil, fmt.Sprintf("%s, which neither the bundle nor Debian %s has", choices, r.suite.Name())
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

// bringsKernel reports whether a package is part of the kernel driver, or a metapackage that selects one.
func (r relationRewriter) bringsKernel(d *draft, visited []*draft) bool {
	if d.kind != recipes.Meta || slices.Contains(visited, d) {
		return d.kind == recipes.Kernel
	}
	for _, choice := range slices.Concat(slices.Concat(d.declared["Pre-Depends"], d.declared["Depends"], d.declared["Recommends"])...) {
		if slices.ContainsFunc(r.drafts.named(choice.Name), func(member *draft) bool { return r.bringsKernel(member, append(visited, d)) }) {
			return true
		}
	}
	return false
}

// addOpposition carries over a Conflicts, Breaks or Replaces, unless it names a package of Debian's.
func (r relationRewriter) addOpposition(d *draft, field string, relation control.Relation) {
	targets := r.drafts.byVendorName[relation.Name]
	if len(targets) == 0 {
		targets = r.drafts.named(relation.Name)
	}
	for _, target := range targets {
		// A virtual name means the packages that provide it, unless it is Debian's.
		meant := target.isNamed(relation.Name) || target.meets(relation) && !r.suite.InDebian(relation.Name)
		if meant && target != d && target.debianSubstitute == "" {
			d.relations[field] = append(d.relations[field], control.Alternatives{target.translate(relation)})
		}
	}
	if len(targets) == 0 && !r.suite.InDebian(relation.Name) {
		d.relations[field] = append(d.relations[field], control.Alternatives{relation})
	}
}

// replaceVendorPackage makes our package conflict with and replace the vendor's, unless Debian has a package of that name.
func (r relationRewriter) replaceVendorPackage(d *draft) {
	free := func(name string) bool {
		return !r.suite.InDebian(name) && len(r.suite.Opponents(name, d.vendor.version)) == 0
	}
	name := d.vendor.name
	if r.suite.InDebian(name) {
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

// staysInPlace reports whether the package's files are still found at the vendor's paths. Documentation and system files do not count.
func (d *draft) staysInPlace() bool {
	linked := map[string]bool{}
	for _, file := range d.added {
		linked[file.Path] = true
	}
	return d.frozen || !slices.ContainsFunc(d.placed, func(file *placedFile) bool {
		return file.plan.Path != file.folded && file.Kind != deb.Directory && !linked[file.folded] &&
			systemDirOf(file.folded) == "" && !recipes.MatchesFile(file.folded, docDir, "/usr/share/man")
	})
}
