package prebuilt

import (
	"fmt"
	"slices"
	"strings"

	"mofedeb/aptrepo"
)

// Carry returns the prebuilt modules of a release that is being built again, for the new build to go on offering.
// packages are the new build's. Modules stay behind if it lacks a package that they were made from or depend on.
func Carry(repository *aptrepo.Repository, build aptrepo.Build, packages []aptrepo.Package) ([]aptrepo.Package, error) {
	all := repository.Releases()
	at := slices.IndexFunc(all, func(r aptrepo.Release) bool {
		return r.Suite == build.Suite && r.Architecture == build.Architecture && r.Version == build.Version &&
			r.State != aptrepo.Withdrawn && r.State != aptrepo.Pruned
	})
	if at < 0 {
		return nil, nil
	}
	members, err := readMembers(repository, all[at].Build)
	before, now := release{members: members}, release{members: asMembers(packages)}
	var carried []aptrepo.Package
	for _, m := range members {
		if newest, _ := before.newest(m.Name()); Makes(m.Name()) && newest.version() == m.version() && now.supports(m, &before) {
			carried = append(carried, m.Package)
		}
	}
	return carried, err
}

// supports reports whether r still has all that m needs of the earlier build.
func (r *release) supports(m member, earlier *release) bool {
	needs := namesIn(m.Control.Get("Depends"))
	if m.kernel() != "" {
		for _, source := range m.recipe().sources {
			needs = append(needs, source.Name)
		}
	}
	return !slices.ContainsFunc(needs, func(name string) bool {
		needed, was := earlier.newest(name)
		_, is := r.newest(name)
		return was && !is && (!Makes(name) || m.kernel() != "" || !r.supports(needed, earlier))
	})
}

// carried reports whether an earlier build of the release made m. Its driver may have had other patches.
func (r *release) carried(m member) bool {
	driver, _, _ := r.driver()
	return !strings.HasPrefix(m.version(), driver.version())
}

// carriedPins extends a build's pin to its carried packages, whose versions hold an earlier revision.
func (r *release) carriedPins() string {
	var pins strings.Builder
	for _, m := range r.members {
		if Makes(m.Name()) && r.carried(m) {
			fmt.Fprintf(&pins, "Package: %s\nPin: version %s\nPin-Priority: 1001\n\n", m.Name(), m.version())
		}
	}
	return pins.String()
}
