package prebuilt

import (
	"fmt"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/driver/dkms"
	"mofedeb/resolver"
)

// Kind is the check that Audit adds to a proof.
const Kind resolver.Kind = "modules"

// Makes reports whether a package is of a kind that prebuilt adds. No manifest lists those.
func Makes(name string) bool { return strings.HasPrefix(name, dkms.Prebuilt+"-") }

// Live omits the packages of a release that no node will install again: modules and metapackages
// that have a later version, and those whose kernel Debian has dropped.
func Live(suite *resolver.Suite, packages []aptrepo.Package) (live []aptrepo.Package) {
	members := asMembers(packages)
	r := release{members: members}
	for _, m := range members {
		if newest, _ := r.newest(m.Name()); !Makes(m.Name()) || newest.version() == m.version() && r.hasKernel(suite, m) {
			live = append(live, m.Package)
		}
	}
	return live
}

func (r *release) hasKernel(suite *resolver.Suite, m member) bool {
	for _, needed := range namesIn(m.Control.Get("Depends")) {
		if modules, found := r.newest(needed); found && m.kernel() == "" {
			return r.hasKernel(suite, modules)
		} else if needed == imagePrefix+m.kernel() {
			return suite.Has(needed)
		}
	}
	return true
}

// Audit adds a check to a build's proof: each flavour that ever had modules must have them for its current kernel. Missing
// modules fail the proof of the newest build, which nodes follow, and are only a note for an older build.
func Audit(repository *aptrepo.Repository, suite *resolver.Suite, build aptrepo.Build, newest bool, proof *resolver.Proof) error {
	r, err := readRelease(repository, build)
	if err != nil {
		return err
	}
	r.audit(suite, newest, proof)
	return nil
}

func (r *release) audit(suite *resolver.Suite, newest bool, proof *resolver.Proof) {
	check := resolver.Check{Kind: Kind, Claim: "each current kernel has its prebuilt modules"}
	for _, f := range flavours(suite) {
		if _, used := r.inUse(f); !used {
			continue
		}
		check.Cases++
		lag := r.lag(suite, f)
		if lag == "" {
			continue
		}
		lag += fmt.Sprintf("; run mofedeb modules with --suite %s --release %s --flavour %s", r.build.Suite, r.build.Version, f.name)
		if newest {
			proof.Problems = append(proof.Problems, resolver.Problem{Kind: Kind, Package: packageName(f.kernel), Explanation: lag})
		} else {
			proof.Notes = append(proof.Notes, lag)
		}
	}
	if newest && check.Cases > 0 {
		proof.Checks = append(proof.Checks, check)
	}
}

// lag describes how the release's modules are behind Debian's kernel in a flavour, or returns "".
func (r *release) lag(suite *resolver.Suite, f flavour) string {
	modules, found := r.newest(packageName(f.kernel))
	if !found {
		return fmt.Sprintf("Linux %s, which %s installs, has no modules", f.kernel, f.image())
	}
	for _, source := range modules.recipe().sources {
		if current, found := choose(suite, source.Name, f.backported()); found && !source.Allows(current.Version) {
			return fmt.Sprintf("the modules of Linux %s hold %s, and Debian has %s", f.kernel, source, current.Version)
		}
	}
	meta, leads := r.metapackageFor(suite, f.kernel, modules.Control)
	if published, found := r.newest(meta.name()); leads && found && published.Control.Get(builtFrom) != meta.inputs() {
		return fmt.Sprintf("%s keeps Linux %s at version %s back", meta.name(), f.kernel, meta.linux)
	}
	return ""
}
