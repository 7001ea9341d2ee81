// Package succession fits a plan to the repository's history, so that a node can go from any build to any other.
//
// A published build never changes, and cannot know those that follow it. So the one that is
// made later sees to both ways between the two, whether its release is the newer or the older.
package succession

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/maintscript"
	"mofedeb/internal/jobs/manifest"
	"mofedeb/repack"
	"mofedeb/resolver"
)

// Result is a plan that has its place in the history.
type Result struct {
	Plan *repack.Plan
	// Gone are the packages of the previous build that this one does not have.
	Gone []manifest.Gone
	// Warnings name the builds that have to be made again.
	Warnings []string
}

// successor is a planned package while it is being fitted.
type successor struct {
	repack.PackagePlan
	fields  control.Paragraph
	vendor  control.Paragraph // empty for a generated package
	tree    tree
	scripts maintscript.Set // they run before the plan's
}

// fitter holds both sides: the packages to publish, and the other builds.
type fitter struct {
	build    aptrepo.Build
	history  history
	suite    *resolver.Suite
	packages map[string]*successor
	owners   map[string][]*successor // by folded path
}

// Fit gives a plan of revision 1 the versions, relations and scripts that it needs as build. It does not change the plan.
func Fit(plan *repack.Plan, inventory *repack.Inventory, suite *resolver.Suite, repository *aptrepo.Repository, build aptrepo.Build) (Result, error) {
	others, err := readHistory(repository, build)
	if err != nil {
		return Result{}, err
	}
	if others, err = others.before(build).withContents(repository); err != nil {
		return Result{}, err
	}
	f := &fitter{build: build, history: others, suite: suite, packages: map[string]*successor{}, owners: map[string][]*successor{}}
	if err := f.addPlanned(plan, inventory); err != nil {
		return Result{}, err
	}
	// The order matters: a transitional package has a version and conffiles to see to, and
	// the relations on other builds that the last two steps add must keep their versions.
	gone := f.addTransitional(plan.LeftOut)
	warnings, err := f.orderVersions()
	if err != nil {
		return Result{}, err
	}
	f.yieldToAbsorbers()
	if err := f.handOverPaths(); err != nil {
		return Result{}, err
	}
	fitted := &repack.Plan{LeftOut: plan.LeftOut}
	for _, p := range f.sorted() {
		fitted.Packages = append(fitted.Packages, p.finish())
	}
	return Result{fitted, gone, warnings}, nil
}

func (f *fitter) addPlanned(plan *repack.Plan, inventory *repack.Inventory) error {
	untouched := map[string]resolver.Package{}
	vendors := map[string]control.Paragraph{}
	for _, p := range inventory.Untouched() {
		fields, err := control.ParseOne([]byte(p.Control))
		if err != nil {
			return err
		}
		untouched[fields.Get("Package")], vendors[fields.Get("Package")] = p, fields
	}
	for _, p := range plan.Packages {
		fields, err := control.ParseOne([]byte(p.Control))
		if err != nil {
			return err
		}
		name := vendorName(p)
		f.add(&successor{PackagePlan: p, fields: fields, vendor: vendors[name], tree: plannedTree(p.Files, untouched[name].Files)})
	}
	return nil
}

func (f *fitter) add(p *successor) {
	f.packages[p.Name] = p
	for path := range p.tree {
		f.owners[path] = append(f.owners[path], p)
	}
}

func (f *fitter) sorted() []*successor {
	return slices.SortedFunc(maps.Values(f.packages), func(a, b *successor) int { return cmp.Compare(a.Name, b.Name) })
}

func vendorName(p repack.PackagePlan) string {
	if p.Vendor == nil {
		return ""
	}
	return p.Vendor.Name
}

// relations returns a field that the planner or the repository has parsed before.
func relations(fields control.Paragraph, name string) control.Relations {
	parsed, _ := control.ParseRelations(fields.Get(name))
	return parsed
}

// exclude has apt take one published package off the node, by upgrade, downgrade or removal, before it
// unpacks p; and the other way round. Breaks would not do: dpkg unpacks a package that an installed one
// breaks, and then leaves out the files which that one replaces.
func (p *successor) exclude(other *predecessor) {
	exact := control.Alternatives{{Name: other.name, Operator: "=", Version: other.version}}
	for _, field := range []string{"Conflicts", "Replaces"} {
		if all := relations(p.fields, field); !slices.ContainsFunc(all, func(a control.Alternatives) bool { return slices.Equal(a, exact) }) {
			p.fields.Set(field, append(all, exact).String())
		}
	}
}

func (p *successor) finish() repack.PackagePlan {
	plan := p.PackagePlan
	plan.Control, plan.Scripts = p.fields.String(), map[string]string{}
	maps.Copy(plan.Scripts, p.Scripts)
	for name, script := range p.scripts.Members() {
		_, planned, _ := strings.Cut(plan.Scripts[name], "\nset -e\n")
		plan.Scripts[name] = string(script) + planned
	}
	return plan
}
