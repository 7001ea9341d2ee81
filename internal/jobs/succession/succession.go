// Package succession fits a plan to the repository's history, so that a node can go from any build to any other.
//
// A published build never changes, and cannot know those that follow it. So the one that is
// made later sees to both ways between the two, whether its release is the newer or the older.
package succession

import (
	"cmp"
	"maps"
	"slices"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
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
	repack.Package
	tree tree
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
func Fit(plan *repack.Plan, suite *resolver.Suite, repository *aptrepo.Repository, build aptrepo.Build) (Result, error) {
	others, err := readHistory(repository, build)
	if err != nil {
		return Result{}, err
	}
	if others, err = others.before(build).withContents(repository); err != nil {
		return Result{}, err
	}
	f := &fitter{build: build, history: others, suite: suite, packages: map[string]*successor{}, owners: map[string][]*successor{}}
	for _, p := range plan.Packages {
		f.add(p)
	}
	// The order matters: a transitional package has a version and conffiles to see to, and
	// the relations on other builds that the last two steps add must keep their versions.
	gone := f.addTransitional(plan.LeftOut)
	warnings := f.orderVersions()
	f.yieldToAbsorbers()
	if err := f.handOverPaths(); err != nil {
		return Result{}, err
	}
	fitted := &repack.Plan{LeftOut: plan.LeftOut}
	for _, p := range f.sorted() {
		fitted.Packages = append(fitted.Packages, p.Package)
	}
	return Result{fitted, gone, warnings}, nil
}

func (f *fitter) add(planned repack.Package) {
	p := &successor{planned, plannedTree(planned)}
	p.Relations = p.Relations.Clone()
	f.packages[p.Name] = p
	for path := range p.tree {
		f.owners[path] = append(f.owners[path], p)
	}
}

func (f *fitter) sorted() []*successor {
	return slices.SortedFunc(maps.Values(f.packages), func(a, b *successor) int { return cmp.Compare(a.Name, b.Name) })
}

// exclude has apt take one published package off the node, by upgrade, downgrade or removal, before it
// unpacks p; and the other way round. Breaks would not do: dpkg unpacks a package that an installed one
// breaks, and then leaves out the files which that one replaces.
func (p *successor) exclude(other *predecessor) {
	exact := control.Alternatives{{Name: other.name, Operator: "=", Version: other.version}}
	for _, field := range []string{"Conflicts", "Replaces"} {
		if !slices.ContainsFunc(p.Relations[field], func(a control.Alternatives) bool { return slices.Equal(a, exact) }) {
			p.Relations[field] = append(p.Relations[field], exact)
		}
	}
}
