package aptrepo

import (
	"fmt"
	"slices"
)

// Selection narrows a set of releases. An empty field matches all.
type Selection struct {
	Suite, Architecture string
	// Release is an upstream version (24.10-1.1.4.0), one with a revision (24.10-1.1.4.0+mofedeb2), or a series (24.10).
	Release string
}

func (s Selection) matches(b Build) bool {
	return (s.Suite == "" || s.Suite == b.Suite) && (s.Architecture == "" || s.Architecture == b.Architecture) &&
		slices.Contains([]string{"", b.Version, b.Version + "+mofedeb" + b.Revision, b.Series}, s.Release)
}

// Select returns the matching releases in the order of Releases. It is an error if there are none.
func (r *Repository) Select(selection Selection) ([]Release, error) {
	found := slices.DeleteFunc(r.Releases(), func(release Release) bool { return !selection.matches(release.Build) })
	if len(found) == 0 {
		what := "release"
		if selection.Release != "" {
			what += " " + selection.Release
		}
		for _, qualifier := range []string{selection.Suite, selection.Architecture} {
			if qualifier != "" {
				what += " for " + qualifier
			}
		}
		return nil, fmt.Errorf("%s has no %s; mofedeb repo list shows what it has", r.dir, what)
	}
	return found, nil
}

// Candidates is Select for a caller that wants one release: the first is the best match. Those that were
// rolled back or pruned come last. It is an error if they are for several suites or architectures.
func (r *Repository) Candidates(selection Selection) ([]Release, error) {
	found, err := r.Select(selection)
	if err != nil {
		return nil, err
	}
	if first, last := found[0].Build, found[len(found)-1].Build; !sameTarget(first, last) {
		return nil, fmt.Errorf("both %s and %s match; choose with --suite and --arch", first, last)
	}
	live := slices.DeleteFunc(slices.Clone(found), gone)
	return append(live, slices.DeleteFunc(found, func(release Release) bool { return !gone(release) })...), nil
}

func gone(release Release) bool { return release.State == Withdrawn || release.State == Pruned }
