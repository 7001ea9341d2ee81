package pipeline

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/jobs/sourcebuild"
	"mofedeb/internal/jobs/sourcepkg"
	"mofedeb/repack"
)

// compiledFrom returns the source that made a deb, if this build compiled it.
func (b input) compiledFrom(vendorDeb string) (sourcebuild.Result, bool) {
	i := slices.IndexFunc(b.compiled, func(result sourcebuild.Result) bool { return slices.Contains(result.Debs, vendorDeb) })
	if i < 0 {
		return sourcebuild.Result{}, false
	}
	return b.compiled[i], true
}

// sourceNames gives the source's name for each vendor package that this build compiled.
func (b input) sourceNames() map[string]string {
	names := map[string]string{}
	for _, vendor := range b.bundle.Debs {
		if result, found := b.compiledFrom(vendor.Path); found {
			names[vendor.Name] = result.Source
		}
	}
	return names
}

// compiledSource describes a source so that Debian's tools can build it again. What it was built against is now
// under the prefix. Debian's package of that name stays a build dependency, since dpkg-shlibdeps looks there.
func (b planned) compiledSource(result sourcebuild.Result, packages []sourcepkg.Input) sourcepkg.Compiled {
	c := sourcepkg.Compiled{Tarball: result.Path, Top: result.Top, Packages: packages}
	for _, relation := range result.BuildDepends {
		name := relation[:strings.IndexAny(relation+" ", " (|[<:")]
		i := slices.IndexFunc(b.plan.Packages, func(p repack.Package) bool { return p.Vendor != nil && p.Vendor.Name == name })
		if i < 0 || b.sourceNames()[name] == "" {
			c.BuildDepends = append(c.BuildDepends, relation)
			continue
		}
		c.BuildDepends = append(c.BuildDepends, b.plan.Packages[i].Name)
		if b.suite.Has(name) {
			c.BuildDepends = append(c.BuildDepends, name)
		}
		prefix := cmp.Or(b.Repack.Prefix, repack.DefaultPrefix)
		c.Env = []string{"CPATH=" + prefix + "/include", "LIBRARY_PATH=" + prefix + "/lib", "PKG_CONFIG_PATH=" + prefix + "/lib/pkgconfig"}
	}
	c.Env = append(c.Env, result.Env...)
	return c
}

// withDebugFilesOf adapts a plan to another compile of its package, in which debug files have other names.
func withDebugFilesOf(vendorDeb string, plan repack.PackagePlan) (repack.PackagePlan, error) {
	const byBuildID = "/usr/lib/debug/.build-id"
	isDebug := func(file repack.FilePlan) bool { return fspath.Within(file.From, byBuildID) }
	if !slices.ContainsFunc(plan.Files, isDebug) {
		return plan, nil
	}
	pkg, err := deb.Open(vendorDeb)
	if err != nil {
		return plan, err
	}
	defer pkg.Close()
	var found []string
	err = pkg.Walk(func(e deb.Entry, _ io.Reader) error {
		if fspath.Within(e.Path, byBuildID) {
			found = append(found, e.Path)
		}
		return nil
	})
	plan.Files = slices.DeleteFunc(plan.Files, func(file repack.FilePlan) bool { return isDebug(file) && !slices.Contains(found, file.From) })
	for _, name := range found {
		if !slices.ContainsFunc(plan.Files, func(file repack.FilePlan) bool { return file.From == name }) {
			plan.Files = append(plan.Files, repack.FilePlan{Path: name, From: name})
		}
	}
	slices.SortFunc(plan.Files, func(a, b repack.FilePlan) int { return cmp.Compare(a.Path, b.Path) })
	return plan, err
}
