package resolver

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"

	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/debian/fspath"
)

// standsInFor returns the Debian packages that apt would accept m in place of.
func (a *impactFinder) standsInFor(m *member) []*depsolve.Package {
	replaced := a.suite.universe.Named(m.name())
	for _, o := range a.suite.universe.Opposed(m.control) {
		if slices.Contains(a.universe.Offering(o.To.Name), m.control) && !slices.Contains(replaced, o.To) {
			replaced = append(replaced, o.To)
		}
	}
	return replaced
}

func (a *impactFinder) findLostLibraries(context.Context) error {
	shipped := map[string]bool{}
	for _, m := range a.members {
		for _, file := range m.Files {
			for _, name := range a.suite.visibleNames(file) {
				shipped[name] = true
			}
		}
	}
	isSoname, loaderDirs := regexp.MustCompile(`\.so\.\d+$`), fspath.LoaderDirs(a.suite.architecture)
	lostWith := map[string][]string{}
	for _, file := range a.suite.contents.Libraries("") {
		if name := path.Base(file.Path); slices.Contains(loaderDirs, path.Dir(file.Path)) && isSoname.MatchString(name) && !shipped[name] {
			for _, owner := range file.Owners {
				lostWith[owner] = append(lostWith[owner], name)
			}
		}
	}
	for _, m := range a.members {
		for _, replaced := range a.standsInFor(m) {
			lost := sortedSet(lostWith[replaced.Name])
			if len(lost) == 0 {
				continue
			}
			consequence := ""
			if users := a.dependants(replaced); len(users) > 0 {
				consequence = "; whatever links to one fails to load, and Debian's package is a dependency of " + enumerate(users)
			}
			a.report(Libraries, m, nil, "%s takes the place of Debian's %s, but lacks its %s%s", m.name(), replaced.Name, enumerateAll(lost), consequence)
		}
	}
	return nil
}

// dependants names the reverse dependencies of p in Debian that the bundle does not replace. Those in the assessed system come first.
func (a *impactFinder) dependants(p *depsolve.Package) []string {
	var near, far []string
	for _, user := range a.suite.universe.Dependants(p) {
		switch {
		case a.inBundle(user.Name):
		case slices.Contains(a.system, user):
			near = append(near, user.Name)
		default:
			far = append(far, user.Name)
		}
	}
	return append(sortedSet(near), sortedSet(far)...)
}

func (a *impactFinder) findClashes(ctx context.Context) error {
	for _, m := range a.members {
		shadowed := map[string][]string{}
		for _, file := range m.Files {
			if file.Soname == "" || a.suite.visibleNames(file) == nil {
				continue
			}
			for _, owner := range a.suite.visibleOwners(file.Soname) {
				// In the same directory it is an overlap of files.
				if !slices.Contains(a.suite.Owners(path.Join(path.Dir(file.Path), file.Soname)), owner) {
					shadowed[owner] = append(shadowed[owner], file.Soname)
				}
			}
		}
		for _, owner := range slices.Sorted(maps.Keys(shadowed)) {
			if a.canBeInstalledBeside(m, owner) {
				a.report(Sonames, m, nil, "%s and Debian's %s have %s in different directories, and the loader gives every program the same copy",
					m.name(), owner, enumerate(sortedSet(shadowed[owner])))
			}
		}
		shared := a.suite.sharedWithDebian(m)
		for _, owner := range slices.Sorted(maps.Keys(shared)) {
			if !a.canBeInstalledBeside(m, owner) {
				continue
			}
			outcome := "dpkg aborts"
			if replaces(m.control, a.suite.universe.Named(owner)[0]) {
				outcome = "Debian's copy is overwritten"
			}
			a.report(Paths, m, nil, "%s and Debian's %s both ship %s, so %s", m.name(), owner, enumerate(shared[owner]), outcome)
		}
	}
	return ctx.Err()
}

// canBeInstalledBeside reports whether m's relations allow a Debian package to be installed with it.
func (a *impactFinder) canBeInstalledBeside(m *member, name string) bool {
	debian := a.suite.universe
	return a.suite.isReal(name) && !a.inBundle(name) && !slices.ContainsFunc(
		slices.Concat(debian.Opposed(m.control), debian.Opposing(m.control)),
		func(o depsolve.Opposition) bool { return o.To.Name == name || o.From.Name == name })
}
