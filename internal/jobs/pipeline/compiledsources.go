package pipeline

import (
	"slices"
	"strings"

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

// describeTarballs reads each source that this build compiled.
func (b input) describeTarballs() (tarballs map[string]repack.Tarball, err error) {
	tarballs = map[string]repack.Tarball{}
	for _, result := range b.compiled {
		if len(result.Debs) == 0 {
			continue
		}
		if tarballs[result.Source], err = sourcepkg.DescribeTarball(result); err != nil {
			return nil, err
		}
	}
	return tarballs, nil
}

// compiledSource describes a source so that Debian's tools can build it again. What it was built against is now
// under the prefix. Debian's package of that name stays a build dependency, since dpkg-shlibdeps looks there.
func (b planned) compiledSource(result sourcebuild.Result) *sourcepkg.Compiled {
	c := &sourcepkg.Compiled{Tarball: result.Path, Top: result.Top}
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
		prefix := b.prefix()
		c.Env = []string{"CPATH=" + prefix + "/include", "LIBRARY_PATH=" + prefix + "/lib", "PKG_CONFIG_PATH=" + prefix + "/lib/pkgconfig"}
	}
	c.Env = append(c.Env, result.Env...)
	return c
}
