package resolver

import (
	"slices"
	"strings"

	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/driver/dkms"
)

// Only prebuilt modules and their metapackages may break or provide a name of Debian's, as keepsBack and isCompiledFrom allow.

func (m *member) isPrebuilt() bool { return m.Kernel && strings.HasPrefix(m.name(), dkms.Prebuilt+"-") }

// keepsBack reports whether a Conflicts or Breaks matches only later versions, for which there are no modules yet.
func (m *member) keepsBack(o depsolve.Opposition) bool {
	return m.isPrebuilt() && o.Verb == "breaks" && o.Relation.Operator == ">>"
}

// isCompiledFrom reports whether a name is a virtual one that Debian's DKMS package shares with the modules made of it.
func (m *member) isCompiledFrom(debian *depsolve.Universe, name string) bool {
	return m.isPrebuilt() && len(debian.Named(name)) == 0 &&
		slices.ContainsFunc(debian.Offering(name), func(p *depsolve.Package) bool { return strings.HasSuffix(p.Name, "-dkms") })
}
