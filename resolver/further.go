package resolver

import (
	"slices"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
)

// offer builds the universe of packages. If Debian and a further source have a package of the same name, both
// versions are included, because the node's pins choose between them and are unknown here.
func (s *Suite) offer(debian, further []*depsolve.Package) {
	s.further, s.onlyFurther = map[string]bool{}, map[string]bool{}
	versions := map[string]string{}
	for _, p := range further {
		versions[p.Name], s.onlyFurther[p.Name] = p.Version, true
	}
	for _, p := range debian {
		delete(s.onlyFurther, p.Name)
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
	s.offered = append(debian, further...)
	s.universe = depsolve.NewUniverse(s.architecture, s.offered)
}

// InDebian reports whether one of Debian's packages has or provides a name. Ours never evict those. A name that only
// a further source has may well be the vendor's own: NVIDIA's CUDA repository offers mft.
func (s *Suite) InDebian(name string) bool {
	return slices.ContainsFunc(s.universe.Offering(name), func(p *depsolve.Package) bool { return !s.onlyFurther[p.Name] })
}

// whose says where a package comes from, as in "Debian's".
func (s *Suite) whose(name string) string {
	if s.onlyFurther[name] {
		return "a further source's"
	}
	return "Debian's"
}

// Replacing returns the suite without the files of the named packages, as far as Debian lacks them. Ours take their place.
func (s *Suite) Replacing(names []string) *Suite {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !s.onlyFurther[name] })
	if len(names) == 0 {
		return s
	}
	return &Suite{
		name: s.name, architecture: s.architecture, fingerprint: s.fingerprint, coverage: s.coverage,
		universe: s.universe, contents: s.contents.Without(names), further: s.further, onlyFurther: s.onlyFurther,
	}
}

// replacedBy returns the names that packages replace in every version.
func replacedBy(packages []Package) (names []string) {
	for _, p := range packages {
		for relation := range control.ScanRelations(p.Control.Get("Replaces")) {
			if relation.Operator == "" {
				names = append(names, relation.Name)
			}
		}
	}
	return names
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
