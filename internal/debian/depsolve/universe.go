// Package depsolve decides whether Debian packages can be installed together,
// and says in words why not. It is complete for one architecture.
package depsolve

import (
	"slices"
	"strings"
	"sync"

	"mofedeb/internal/debian/control"
)

// Universe is an immutable set of packages, indexed by their real and virtual names.
type Universe struct {
	architecture string
	below        *Universe
	packages     []*Package
	offers       map[string][]offer
	essential    []string
	opponents    func() map[string][]*Package
}

// An offer is a package under its own name, or under one that it provides.
type offer struct {
	pkg     *Package
	version string
}

// NewUniverse indexes packages for an architecture.
func NewUniverse(architecture string, packages []*Package) *Universe {
	u := &Universe{architecture: architecture, packages: packages, offers: make(map[string][]offer, len(packages)*3/2)}
	for _, p := range packages {
		offers := u.offers[p.Name]
		at := slices.IndexFunc(offers, func(o offer) bool { return control.CompareVersions(o.version, p.Version) < 0 })
		if at < 0 {
			at = len(offers)
		}
		u.offers[p.Name] = slices.Insert(offers, at, offer{p, p.Version})
		if p.Essential == "yes" {
			u.essential = append(u.essential, p.Name)
		}
	}
	for _, p := range packages {
		for provided := range control.ScanRelations(p.Provides) {
			u.offers[provided.Name] = append(u.offers[provided.Name], offer{p, provided.Version})
		}
	}
	u.opponents = sync.OnceValue(func() map[string][]*Package { return indexOpponents(packages) })
	return u
}

// With returns a universe that also holds packages, and prefers them.
func (u *Universe) With(packages []*Package) *Universe {
	above := NewUniverse(u.architecture, packages)
	above.below = u
	above.essential = slices.Concat(u.essential, above.essential)
	return above
}

// Newest keeps the highest version of each name: the only one that apt
// installs without being told to.
func Newest(packages []*Package) []*Package {
	position := make(map[string]int, len(packages))
	newest := make([]*Package, 0, len(packages))
	for _, p := range packages {
		if i, seen := position[p.Name]; !seen {
			position[p.Name] = len(newest)
			newest = append(newest, p)
		} else if control.CompareVersions(p.Version, newest[i].Version) > 0 {
			newest[i] = p
		}
	}
	return newest
}

func (u *Universe) matching(name string, accept func(offer) bool) []*Package {
	var found []*Package
	for layer := u; layer != nil; layer = layer.below {
		for _, o := range layer.offers[name] {
			if accept(o) && !slices.Contains(found, o.pkg) {
				found = append(found, o.pkg)
			}
		}
	}
	return found
}

// Named returns the versions of a real package, the preferred one first.
func (u *Universe) Named(name string) []*Package {
	return u.matching(name, func(o offer) bool { return o.pkg.Name == name })
}

// Names returns the names of the real packages that start with prefix, in no order.
func (u *Universe) Names(prefix string) (names []string) {
	for layer := u; layer != nil; layer = layer.below {
		for _, p := range layer.packages {
			if strings.HasPrefix(p.Name, prefix) {
				names = append(names, p.Name)
			}
		}
	}
	return names
}

// Offering returns the packages that have or provide a name.
func (u *Universe) Offering(name string) []*Package {
	return u.matching(name, func(offer) bool { return true })
}

// Candidates returns the packages that meet one dependency, best first.
func (u *Universe) Candidates(relation string) []*Package {
	var found []*Package
	for choice := range control.ScanRelations(relation) {
		if !u.covers(choice) {
			continue
		}
		found = append(found, u.matching(choice.Name, func(o offer) bool {
			return choice.Allows(o.version) && (choice.Qualifier != "any" || o.pkg.MultiArch == "allowed")
		})...)
	}
	return found
}

// Targets returns the other packages that one relation in p's Conflicts, Breaks or Replaces matches.
func (u *Universe) Targets(p *Package, choice control.Relation) []*Package {
	if !u.covers(choice) {
		return nil
	}
	return u.matching(choice.Name, func(o offer) bool { return o.pkg.Name != p.Name && choice.Allows(o.version) })
}

func (u *Universe) covers(choice control.Relation) bool {
	return slices.Contains([]string{"", "any", "native", u.architecture}, choice.Qualifier)
}

func (u *Universe) native(p *Package) bool {
	return p.Architecture == u.architecture || p.Architecture == "all" || p.Architecture == ""
}

// Dependants returns the packages whose dependencies name p, or something that it provides.
func (u *Universe) Dependants(p *Package) []*Package {
	names := p.names()
	var found []*Package
	for layer := u; layer != nil; layer = layer.below {
		for _, other := range layer.packages {
			needs := other.Needs()
			if !slices.ContainsFunc(names, func(name string) bool { return strings.Contains(needs, name) }) {
				continue
			}
			if slices.Contains(u.Candidates(needs), p) {
				found = append(found, other)
			}
		}
	}
	return found
}
