package resolver

import (
	"slices"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
)

// offer builds the universe of packages. If Debian and a further source have a package of the same name, both
// versions are included, because the node's pins choose between them and are unknown here.
func (s *Suite) offer(debian, further []*depsolve.Package) {
	s.further = map[string]bool{}
	versions := map[string]string{}
	for _, p := range further {
		versions[p.Name] = p.Version
	}
	for _, p := range debian {
		if versions[p.Name] == p.Version {
			delete(versions, p.Name)
		}
	}
	further = slices.DeleteFunc(further, func(p *depsolve.Package) bool { return versions[p.Name] == "" })
	for _, p := range further {
		s.further[p.Name] = true
		for provided := range control.ScanRelations(p.Provides) {
			s.further[provided.Name] = true
		}
	}
	s.universe = depsolve.NewUniverse(s.architecture, append(debian, further...))
}

// FurtherHasLibrary reports whether one of the further apt sources offers a library.
func (s *Suite) FurtherHasLibrary(soname string) bool {
	return len(s.further) > 0 && slices.ContainsFunc(s.libraryPackages(soname), func(name string) bool { return s.further[name] })
}

// unlistedLibraryPackages names a library's packages in the further sources. Few of
// those have file lists, so it goes by Debian's naming policy, and by Provides.
func (s *Suite) unlistedLibraryPackages(soname string) []string {
	if s.further[soname] {
		return s.providers(soname)[:1]
	}
	return slices.DeleteFunc(conventionalNames(soname), func(name string) bool { return !s.further[name] })
}
