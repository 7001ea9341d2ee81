package prebuilt

import (
	"strings"

	"mofedeb/internal/debian/depsolve"
	"mofedeb/resolver"
)

// Backports have the same names as Debian's packages and higher versions, but apt installs them only on request. So kernels
// from backports count as separate flavours, and other kernels never use a backport of a package that the suite has.

const backportsPrefix = "backports-"

func isBackport(version string) bool { return strings.Contains(version, "~bpo") }

// choose returns the package that a node has for a relation, with a kernel from backports or without.
func choose(suite *resolver.Suite, relation string, backported bool) (depsolve.Package, bool) {
	highest, found := suite.Candidate(relation)
	if found && !backported && isBackport(highest.Version) {
		if lower, found := suite.Candidate(highest.Name + " (<< " + highest.Version + ")"); found {
			return lower, true
		}
	}
	return highest, found
}

func isBackportedKernel(suite *resolver.Suite, kernel string) bool {
	image, _ := suite.Candidate(imagePrefix + kernel)
	return isBackport(image.Version)
}
