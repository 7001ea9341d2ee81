package prebuilt

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
)

// A WayBack takes nodes to a build after the later ones were withdrawn.
type WayBack struct {
	// Kernels, newest first, had modules in a withdrawn build that this one cannot replace yet.
	Kernels []string
	// Instructions are the shell lines for a node. While it has such modules, they refuse and change no package.
	Instructions string
}

// PlanWayBack compares a build's prebuilt modules with those that nodes may have from later builds.
func PlanWayBack(repository *aptrepo.Repository, build aptrepo.Build) (WayBack, error) {
	r, err := readRelease(repository, build)
	if err != nil {
		return WayBack{}, err
	}
	all, err := repository.Select(aptrepo.Selection{Suite: build.Suite, Architecture: build.Architecture})
	if err != nil {
		return WayBack{}, err
	}
	var kernels, behind, revisions []string
	for _, later := range all[:slices.IndexFunc(all, func(other aptrepo.Release) bool { return other.Build == build })] {
		packages, err := repository.Offering(later.Build)
		if err != nil {
			return WayBack{}, err
		}
		revisions = append(revisions, regexp.QuoteMeta(later.Revision))
		for _, m := range asMembers(packages) {
			if Makes(m.Name()) && m.Control.Get(builtFrom) != "" && !r.canReplace(m) {
				behind = append(behind, m.Name())
				kernels = append(kernels, cmp.Or(m.kernel(), strings.TrimPrefix(namesIn(m.Control.Get("Depends"))[0], packageName(""))))
			}
		}
	}
	if len(behind) == 0 {
		return WayBack{Instructions: aptrepo.Pasteable(build.Pin(r.carriedPins()) + aptrepo.FollowPin)}, nil
	}
	slices.SortFunc(kernels, func(a, b string) int { return control.CompareVersions(b, a) })
	slices.Sort(behind)
	return WayBack{slices.Compact(kernels), aptrepo.Pasteable(r.guardedPin(slices.Compact(behind), revisions))}, nil
}

// canReplace reports whether the release's package of that name costs a node no module, no signature, and no package that it breaks.
func (r *release) canReplace(withdrawn member) bool {
	ours, found := r.newest(withdrawn.Name())
	if !found {
		return false
	}
	needed, have := withdrawn.recipe().sources, ours.recipe().sources
	if withdrawn.kernel() == "" {
		needed = slices.Collect(control.ScanRelations(withdrawn.Control.Get("Breaks")))
		have = slices.Collect(control.ScanRelations(ours.Control.Get("Breaks")))
	} else if withdrawn.recipe().signed() && !ours.recipe().signed() {
		return false
	}
	for _, need := range needed {
		if _, exists := r.newest(need.Name); need.Version == "" && !exists {
			continue // only the later release has that DKMS package
		}
		if !slices.ContainsFunc(have, func(had control.Relation) bool {
			return had.Name == need.Name && control.CompareVersions(had.Version, need.Version) >= 0
		}) {
			return false
		}
	}
	return true
}

// guardedPin exempts from the pin each version that is behind, and stops if apt then has nothing to put in the place of a
// withdrawn package. Modules that are compiled later have other versions, so the same lines work from then on.
func (r *release) guardedPin(behind, withdrawnRevisions []string) string {
	var exempt strings.Builder
	for _, m := range r.members {
		if slices.Contains(behind, m.Name()) {
			fmt.Fprintf(&exempt, "Package: %s\nPin: version %s\nPin-Priority: 1\n\n", m.Name(), m.version())
		}
	}
	return r.build.Pin(exempt.String()+r.carriedPins()) + fmt.Sprintf(`as_root apt update && if LC_ALL=C apt-cache policy '^%s' | awk '/^[^ ]/ { name = $1 }
  /Candidate: .*\+mofedeb(%s)~/ { print name, "not compiled for %s. Compile it, or remove it from this node."; stop = 1 } END { exit stop }'
then as_root apt full-upgrade --allow-downgrades; else as_root rm %s; false; fi
`, packageName(""), strings.Join(withdrawnRevisions, "|"), r.build.Version, aptrepo.PinFile)
}
