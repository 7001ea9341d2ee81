package succession

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/repack"
)

// A bound is a published version that ours must sort above (side -1) or below (side 1).
type bound struct {
	version string
	side    int
	build   aptrepo.Build
}

func (b bound) admits(version string) bool {
	return control.CompareVersions(b.version, version)*b.side > 0
}

// bounds returns the tightest of each kind, those that matter most first. They can contradict each other:
// revisions start anew in each suite, and the first mofedeb let versions go down.
func (h history) bounds(name string) (all []bound) {
	for _, sameSuite := range []bool{true, false} {
		for _, side := range []int{-1, 1} {
			var tightest bound
			for _, n := range h {
				if version := n.versions[name]; version != "" && n.sameSuite == sameSuite && n.side == side && (tightest.version == "" || tightest.admits(version)) {
					tightest = bound{version, side, n.Build}
				}
			}
			if tightest.version != "" {
				all = append(all, tightest)
			}
		}
	}
	return all
}

// baseOf returns a published version without our suffix.
func baseOf(published string) string {
	version, _ := repack.ParseVersion(published)
	return version.Base
}

// withoutReally turns 3.10+really3.1 into 3.10.
func withoutReally(base string) string {
	base, _, _ = strings.Cut(base, "+really")
	base, _, _ = strings.Cut(base, "~really")
	return base
}

// orderedVersion turns a planned version into the one to publish. Where the vendor's would sort out
// of order, a neighbour's goes first, in Debian's manner: 3.10+really3.1+mofedeb2~deb12.
func orderedVersion(planned repack.Version, revision string, bounds []bound) repack.Version {
	vendor := planned.Base
	with := func(base string) repack.Version {
		return repack.Version{Base: base, Revision: revision, Suite: planned.Suite}
	}
	really := "really" + strings.NewReplacer(":", ".", "-", ".").Replace(vendor)
	candidates := []string{vendor}
	var lastResorts []string // between two builds with one vendor version, only the revision has room
	for _, b := range bounds {
		base, sign := baseOf(b.version), "+"
		if b.side > 0 {
			sign = "~"
		}
		if strings.HasSuffix(base, really) {
			candidates = append(candidates, base) // or it would grow with each build
		}
		candidates = append(candidates, withoutReally(base)+sign+really, base+sign+really)
		lastResorts = append(lastResorts, base)
	}
	faults := func(base string) (weight int) {
		for _, b := range bounds {
			if weight *= 2; !b.admits(with(base).String()) || control.CheckVersion(with(base).String()+"-1") != nil {
				weight++
			}
		}
		return weight
	}
	return with(slices.MinFunc(append(candidates, lastResorts...), func(a, b string) int { return faults(a) - faults(b) }))
}

// NextBuild gives build its revision, and reports whether the repository holds it. One that it holds
// is made again if a package of an older build outranks its own, and a new revision would mend that.
func NextBuild(repository *aptrepo.Repository, build aptrepo.Build) (_ aptrepo.Build, present bool, err error) {
	if build.Revision, present, err = repository.NextRevision(build); err != nil || !present {
		return build, false, err
	}
	others, err := readHistory(repository, build)
	if err != nil {
		return build, false, err
	}
	again := build
	again.Fingerprint += " again"
	if again.Revision, _, err = repository.NextRevision(again); err != nil {
		return build, false, err
	}
	versions, err := repository.Versions(build)
	for name, version := range versions {
		bounds := others.bounds(name)
		parsed, _ := repack.ParseVersion(version)
		if isPlanned(name, version) && slices.ContainsFunc(bounds, func(b bound) bool {
			return b.side < 0 && b.build != build && !b.admits(version) && b.admits(orderedVersion(parsed, again.Revision, bounds).String())
		}) {
			build.Revision = again.Revision
			return build, false, nil
		}
	}
	return build, true, err
}

// orderVersions gives each package its version, and has the relations between them follow.
func (f *fitter) orderVersions() (warnings []string) {
	planned := map[string]string{}
	outranked := map[string][]string{}
	for _, p := range f.sorted() {
		bounds := f.history.bounds(p.Name)
		planned[p.Name] = p.Version.String()
		p.Version = orderedVersion(p.Version, f.build.Revision, bounds)
		for _, b := range bounds {
			if b.side > 0 && !b.admits(p.Version.String()) {
				outranked[b.build.String()] = append(outranked[b.build.String()], p.Name)
			}
		}
	}
	for _, p := range f.packages {
		for _, field := range []string{"Pre-Depends", "Depends", "Recommends", "Suggests", "Conflicts", "Breaks", "Replaces"} {
			for _, choices := range p.Relations[field] {
				for i, choice := range choices {
					if target := f.packages[choice.Name]; target != nil {
						choices[i] = follow(choice, planned[choice.Name], target.Version.String())
					}
				}
			}
		}
	}
	for _, build := range slices.Sorted(maps.Keys(outranked)) {
		warnings = append(warnings, fmt.Sprintf("%s has lower versions of %s, so nodes cannot upgrade to it; build that release again", build, strings.Join(outranked[build], ", ")))
	}
	return warnings
}

// follow returns a relation that judges the version final as the given one judged planned.
func follow(relation control.Relation, planned, final string) control.Relation {
	allowed := relation.Allows(planned)
	switch {
	case relation.Version == planned:
		relation.Version = final
	case relation.Allows(final) == allowed:
	case relation.Operator == "=":
		relation.Version = final
	case allowed:
		relation.Operator, relation.Version = relation.Operator[:1]+"=", final
	default:
		relation.Operator, relation.Version = strings.Repeat(relation.Operator[:1], 2), final
	}
	return relation
}

// isPlanned is false for what joins a build from outside its plan: the tool and prebuilt modules.
func isPlanned(name, version string) bool {
	_, ours := repack.ParseVersion(version)
	return ours && !prebuilt.Makes(name)
}
