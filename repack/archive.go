package repack

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/fspath"
	"mofedeb/recipes"
)

// ForArchive reports whether a prefix chooses the layout that Debian's own archive can take.
func ForArchive(prefix string) bool { return fspath.Within(path.Clean(prefix), "/usr/lib") }

// Area is a part of Debian's archive. A package may depend on those of its own area or a later one.
type Area int

// The areas.
const (
	NonFree Area = iota
	Contrib
	Main
)

func (a Area) section(name string) string {
	return map[Area]string{NonFree: "non-free/", Contrib: "contrib/"}[a] + name
}

var freeLicence = regexp.MustCompile(`(?i)^([AL]?GPL|(\w+-)?BSD|Apache|MPL|MIT|Expat|ISC|Zlib|Artistic|CC0|SISSL|Linux-OpenIB|public-domain)([-v]?\d.*|\+)?$`)

func isFree(licence recipes.Licence) bool {
	names := regexp.MustCompile(`(?i),?\s+(or|and)\s+`).Split(licence.Name, -1)
	return licence.Redistributable && !slices.ContainsFunc(names, func(name string) bool { return !freeLicence.MatchString(name) })
}

// assignAreas takes what has a free licence and its source out of non-free. That goes to main,
// unless it needs CUDA or a package outside main. The packages of one source stay together.
func assignAreas(packages []Package) {
	byName := map[string]*Package{}
	for i := range packages {
		p := &packages[i]
		if byName[p.Name] = p; isFree(p.Licence) && (p.Vendor == nil || p.Source != nil) {
			p.Area = Main
		}
	}
	inMain := func(choice control.Relation) bool {
		return byName[choice.Name] == nil || byName[choice.Name].Area == Main
	}
	outside := func(choices control.Alternatives) bool { return !slices.ContainsFunc(choices, inMain) }
	for changed := true; changed; {
		changed = false
		for _, p := range byName {
			area := p.Area
			if p.Source != nil && p.Source.CUDA || slices.ContainsFunc(slices.Concat(p.Relations["Depends"], p.Relations["Recommends"]), outside) {
				area = min(area, Contrib)
			}
			for _, other := range packages {
				if p.sharesSource(other) {
					area = min(area, other.Area)
				}
			}
			changed, p.Area = changed || area != p.Area, area
		}
	}
}

func (p Package) sharesSource(other Package) bool {
	return p.Source != nil && other.Source != nil && p.Source.Name == other.Source.Name
}

// WithRoomForUploads returns a plan in which any source can be uploaded again by itself. A dependency
// on an exact version also takes what dch or a binNMU makes of it, but still no other revision of ours.
// Packages that are always built together keep the exact version.
func (plan Plan) WithRoomForUploads() *Plan {
	planned := plan.Packages
	plan.Packages = slices.Clone(planned)
	for i, p := range planned {
		plan.Packages[i].Relations = p.Relations.Clone()
		var depends control.Relations
		for _, choices := range p.Relations["Depends"] {
			lower, upper := slices.Clone(choices), slices.Clone(choices)
			for j, choice := range choices {
				at := slices.IndexFunc(planned, func(q Package) bool { return q.Name == choice.Name && q.Version.String() == choice.Version })
				if at < 0 || choice.Operator != "=" || p.alwaysBuiltWith(planned[at]) {
					continue
				}
				lower[j].Operator = ">="
				upper[j].Operator, upper[j].Version = "<<", choice.Version[:strings.LastIndex(choice.Version, "~")]
			}
			// Prebuilt modules take over the driver's dependencies, and those of an earlier kernel must hold nothing back.
			if p.Kind == recipes.Kernel {
				upper = lower
			}
			depends = append(depends, slices.CompactFunc(control.Relations{lower, upper}, slices.Equal)...)
		}
		plan.Packages[i].Relations["Depends"] = depends
	}
	return &plan
}

// alwaysBuiltWith is false of an architecture-independent package, which a binNMU leaves as it is.
func (p Package) alwaysBuiltWith(other Package) bool {
	return p.sharesSource(other) && p.Version == other.Version && p.Architecture == other.Architecture
}
