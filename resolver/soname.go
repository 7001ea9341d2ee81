package resolver

import (
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/fspath"
)

// LibraryDepends returns the relation that brings a library from Debian to the
// loader, such as "libblas3 | libblas.so.3". Without Contents it goes by the
// names that Debian's policy gives to library packages, and misses some.
func (s *Suite) LibraryDepends(soname string) (relation string, ok bool) {
	names := s.libraryPackages(soname)
	return strings.Join(names, " | "), len(names) > 0
}

func (s *Suite) libraryPackages(soname string) []string {
	if !strings.Contains(soname, ".so") || strings.ContainsAny(soname, "/ ,|(:") {
		return nil
	}
	conventional := slices.DeleteFunc(conventionalNames(soname), func(name string) bool { return !s.Has(name) })
	var names []string
	if s.contents == nil {
		names = conventional[:min(len(conventional), 1)]
	} else if names = s.visibleOwners(soname); len(names) == 0 {
		// A library in a directory of its own reaches the loader through update-alternatives.
		for _, file := range s.contents.Libraries(soname) {
			for _, owner := range file.Owners {
				if slices.Contains(conventional, owner) || slices.Contains(s.providers(soname), owner) {
					names = append(names, owner)
				}
			}
		}
	}
	if len(names) == 0 {
		names = s.unlistedLibraryPackages(soname)
	}
	names = sortedSet(names)
	if i := slices.IndexFunc(names, func(name string) bool { return slices.Contains(conventional, name) }); i > 0 {
		names[0], names[i] = names[i], names[0]
	}
	// Interchangeable implementations provide the SONAME as a virtual package.
	if providers := s.providers(soname); len(providers) > 0 {
		var kept []string
		for i, name := range names {
			if i == 0 || !slices.Contains(providers, name) {
				kept = append(kept, name)
			}
		}
		return append(kept, soname)
	}
	return names
}

// visibleOwners returns the packages that have a file of this name where the loader looks by itself.
func (s *Suite) visibleOwners(name string) []string {
	var owners []string
	for _, dir := range fspath.LoaderDirs(s.architecture) {
		owners = append(owners, s.Owners(path.Join(dir, name))...)
	}
	return sortedSet(slices.DeleteFunc(owners, func(owner string) bool { return !s.isReal(owner) }))
}

func (s *Suite) isReal(name string) bool { return len(s.universe.Named(name)) > 0 }

func (s *Suite) providers(virtual string) []string {
	var names []string
	for _, p := range s.universe.Offering(virtual) {
		names = append(names, p.Name)
	}
	return names
}

// ConventionalRelations names a library whoever packages it, as in "libcuda1 | libcuda.so.1". It is empty for an odd SONAME.
func ConventionalRelations(soname string) control.Relations {
	var choices control.Alternatives
	for _, name := range []string{conventionalNames(soname)[0], soname} {
		if control.CheckName(name) == nil {
			choices = append(choices, control.Relation{Name: name})
		}
	}
	if len(choices) == 0 {
		return nil
	}
	return control.Relations{choices}
}

// conventionalNames returns what the package of a library may be called, by section 8.1 of Debian's policy.
func conventionalNames(soname string) []string {
	stem, number, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(soname, "_", "-")), ".so")
	number = strings.TrimPrefix(number, ".")
	var names []string
	if irregular := irregularName(stem, number); irregular != "" {
		names = append(names, irregular, irregular+"t64")
	}
	if stem != "" && number != "" && strings.ContainsAny(stem[len(stem)-1:], "0123456789") {
		stem += "-"
	}
	return append(names, stem+number, stem+number+"t64")
}

// irregularName covers the common libraries whose packages do not follow the policy's rule.
func irregularName(stem, number string) string {
	switch stem {
	case "libm", "libmvec", "libdl", "libpthread", "librt", "libutil", "libresolv", "libanl", "ld-linux-x86-64", "ld-linux-aarch64":
		return "libc6"
	case "libmpi":
		return "libopenmpi" + number
	case "libz":
		return "zlib1g"
	case "libcrypto":
		return "libssl" + number
	case "libglib-2.0", "libgobject-2.0", "libgio-2.0", "libgmodule-2.0", "libgthread-2.0":
		return "libglib2.0-" + number
	}
	if strings.HasPrefix(stem, "libpython") {
		return stem
	}
	return ""
}
