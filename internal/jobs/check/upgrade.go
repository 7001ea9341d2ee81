package check

import (
	"fmt"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/system"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/repack"
	"mofedeb/resolver"
)

// upgradeKind is the check of a node that is to move to a later Debian release.
const upgradeKind resolver.Kind = "upgrade"

// auditUpgrade adds to a proof whether each of our packages on the node has a working successor among packages.
func auditUpgrade(node system.Status, packages []resolver.Package, proof *resolver.Proof) {
	check := resolver.Check{Kind: upgradeKind, Claim: "each of our packages on the node has a successor for " + proof.Suite}
	var missing, notNewer, uncompilable []string
	for _, old := range node.Installed() {
		// Prebuilt modules are for a kernel, and go with it.
		if _, ours := repack.ParseVersion(old.Version); !ours || prebuilt.Makes(old.Name) {
			continue
		}
		check.Cases++
		switch i := slices.IndexFunc(packages, func(p resolver.Package) bool { return p.Name() == old.Name }); {
		case i < 0:
			missing = append(missing, old.Name)
		case control.CompareVersions(packages[i].Control.Get("Version"), old.Version) < 0:
			notNewer = append(notNewer, old.Name)
		case packages[i].Control.Get("Mofedeb-Uncompilable") != "":
			uncompilable = append(uncompilable, old.Name)
		}
	}
	report := func(names []string, format string) {
		if len(names) > 0 {
			proof.Problems = append(proof.Problems, resolver.Problem{
				Kind: upgradeKind, Package: names[0], Others: names[1:], Explanation: fmt.Sprintf(format, strings.Join(names, ", "), proof.Suite),
			})
		}
	}
	report(missing, "the node has %s, which the release for %s lacks; build from a bundle that has them, or remove them from the node first")
	report(notNewer, "the node has later versions of %s than the release for %s, so apt would keep the old builds; build the node's release, or a later one")
	report(uncompilable, "the node has %s, which does not compile for the kernel of %s; build a later release, or remove the driver from the node first")
	proof.Checks = append(proof.Checks, check)
}
