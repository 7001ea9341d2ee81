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

// Offers is Select for the releases that nodes can install.
func (r *Repository) Offers(selection Selection) ([]Release, error) {
	found, err := r.Select(selection)
	if err != nil {
		return nil, err
	}
	offered := slices.DeleteFunc(slices.Clone(found), func(release Release) bool { return release.State != Offered })
	if len(offered) == 0 {
		return nil, fmt.Errorf("%s offers no such release any more: %s was %s; see mofedeb repo list", r.dir, found[0].Build, found[0].State)
	}
	return offered, nil
}

// Pair returns two releases to compare: the best matches of two selections or, if those are equal and name no release, the two newest.
func (r *Repository) Pair(from, to Selection) (older, newer Build, err error) {
	second, err := r.Candidates(to)
	if err != nil {
		return older, newer, err
	}
	first := second[1:]
	if from != to || from.Release != "" {
		first, err = r.Candidates(from)
	} else if len(first) == 0 {
		err = fmt.Errorf("%s is the only release, so there is nothing to compare it with", second[0])
	}
	if err != nil {
		return older, newer, err
	}
	return first[0].Build, second[0].Build, nil
}

func gone(release Release) bool { return release.State == Withdrawn || release.State == Pruned }
