package aptrepo

import (
	"slices"
	"strconv"
	"strings"

	"mofedeb/internal/debian/control"
)

// NextRevision returns the revision to build with; it ignores build.Revision. If the latest build of
// that upstream release has the same fingerprint, and was neither rolled back nor pruned,
// it returns that build's revision and present is true.
//
// Within a suite no revision is given out twice, and revisions are ordered like their upstream
// versions. So where two releases share a vendor version, their files differ in name and the newer
// release's wins, even if the older was built later: that one gets a revision such as 0.1 or 1.1.
// A later suite catches up with the revisions of an earlier one, so that nodes can upgrade from one to the other.
func (r *Repository) NextRevision(build Build) (revision string, present bool, err error) {
	build.Revision = "1"
	if err := build.entry().Validate(); err != nil {
		return "", false, err
	}
	for _, entry := range newestFirst(r.catalog.Releases) {
		if entry.Suite == build.Suite && entry.Architecture == build.Architecture && entry.Version == build.Version && !entry.Withdrawn && !entry.Pruned {
			if entry.Fingerprint == build.Fingerprint {
				return entry.Revision, true, nil
			}
			break
		}
	}
	lower, upper := r.revisionBounds(build)
	next := between(lower, upper)
	for _, entry := range r.catalog.Releases {
		upgradesToIt := entry.Architecture == build.Architecture && control.CompareSuites(entry.Suite, build.Suite) < 0 && control.CompareVersions(entry.Version, build.Version) <= 0
		if taken := parseRevision(entry.Revision); upgradesToIt && slices.Compare(taken, next) > 0 && (upper == nil || slices.Compare(taken, upper) < 0) {
			next = taken
		}
	}
	return next.String(), false, nil
}

// Versions returns the highest version of each package of a build, by name. The build may be pruned.
func (r *Repository) Versions(build Build) (map[string]string, error) {
	record, err := r.record(build)
	if err != nil {
		return nil, err
	}
	versions := map[string]string{}
	for _, p := range record.Packages {
		if versions[p.Name] == "" || control.CompareVersions(p.Version, versions[p.Name]) > 0 {
			versions[p.Name] = p.Version
		}
	}
	return versions, nil
}

// revisionBounds returns the exclusive lower and upper limits for build's revision; nil means no limit.
func (r *Repository) revisionBounds(build Build) (lower, upper revision) {
	for _, entry := range r.catalog.Releases {
		if entry.Suite != build.Suite {
			continue
		}
		taken := parseRevision(entry.Revision)
		if control.CompareVersions(entry.Version, build.Version) <= 0 {
			if slices.Compare(taken, lower) > 0 {
				lower = taken
			}
		} else if upper == nil || slices.Compare(taken, upper) < 0 {
			upper = taken
		}
	}
	return lower, upper
}

// revision holds the numbers of a dotted revision. The last is never 0, so there is room below every one.
// Before "~deb12", dpkg orders them as slices.Compare does.
type revision []int

func parseRevision(s string) revision {
	var numbers revision
	for part := range strings.SplitSeq(s, ".") {
		n, _ := strconv.Atoi(part)
		numbers = append(numbers, n)
	}
	return numbers
}

func (r revision) String() string {
	parts := make([]string, len(r))
	for i, n := range r {
		parts[i] = strconv.Itoa(n)
	}
	return strings.Join(parts, ".")
}

// between returns the shortest revision just above lower and below upper.
func between(lower, upper revision) revision {
	for length := 1; ; length++ {
		candidate := make(revision, length)
		copy(candidate, lower)
		candidate[length-1]++
		if upper == nil || slices.Compare(candidate, upper) < 0 || length > len(lower)+len(upper) {
			return candidate
		}
	}
}
