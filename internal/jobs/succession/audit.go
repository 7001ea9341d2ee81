package succession

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
	"mofedeb/resolver"
)

// Ordered is the check that apt prefers a build's packages to those of older releases.
const Ordered resolver.Kind = "ordered"

// Audit corrects the proof of an offered build, which saw that build alone, by what else its suite offers.
// It returns the packages that the newest release lacks, which only a node with a pin can install.
func Audit(repository *aptrepo.Repository, build aptrepo.Build, proof *resolver.Proof) (pinnedOnly []string, err error) {
	offered, err := readHistory(repository, build)
	if err != nil {
		return nil, err
	}
	offered = slices.DeleteFunc(offered, func(n neighbour) bool { return !n.sameSuite || n.State != aptrepo.Offered })
	at := slices.IndexFunc(offered, func(n neighbour) bool { return n.Build == build })
	if at < 0 {
		return nil, fmt.Errorf("%s is not offered", build)
	}
	own, newest := offered[at], offered[0]
	order := resolver.Check{Kind: Ordered, Claim: "every package outranks those of older releases"}
	for _, name := range slices.Sorted(maps.Keys(own.versions)) {
		if !isPlanned(name, own.versions[name]) {
			continue
		}
		if newest.versions[name] == "" {
			pinnedOnly = append(pinnedOnly, name)
		}
		for _, older := range offered[at+1:] {
			if older.versions[name] == "" || !slices.ContainsFunc(older.Distributions, func(d string) bool { return slices.Contains(own.Distributions, d) }) {
				continue
			}
			if order.Cases++; control.CompareVersions(older.versions[name], own.versions[name]) > 0 {
				proof.Problems = append(proof.Problems, resolver.Problem{Kind: Ordered, Package: name, Explanation: fmt.Sprintf(
					"apt prefers %s %s of release %s to %s; build %s again", name, older.versions[name], older.Version, own.versions[name], build.Version)})
			}
		}
	}
	if order.Cases > 0 {
		proof.Checks = append(proof.Checks, order)
	}
	if len(pinnedOnly) == 0 {
		return nil, nil
	}
	for i, check := range proof.Checks {
		if check.Kind == resolver.Installable || check.Kind == resolver.Coexists {
			proof.Checks[i].Claim = "on a node that is pinned to this release, " + strings.Replace(check.Claim, "every", "each", 1)
		}
	}
	proof.Notes = append(proof.Notes, fmt.Sprintf("%s lacks %s: a node that follows %s cannot install those, and apt full-upgrade removes them",
		newest.Version, strings.Join(pinnedOnly, ", "), build.Suite))
	return pinnedOnly, nil
}
