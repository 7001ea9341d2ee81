package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/debian/system"
	"mofedeb/internal/node/vendorstack"
)

var (
	// Debian's own programs link against these, so the vendor's builds cannot keep the names.
	sharedNames = []string{"ibverbs-providers", "libibverbs1", "rdma-core", "ucx"}
	// What Debian's Open MPI takes with it when it goes.
	removedWithOpenMPI = regexp.MustCompile(`^(libucx0|libopenmpi|openmpi-bin|libfabric1|libboost-(all|mpi)|libopencv-dev|python3-(opencv|torch)|ros-desktop)`)
)

func isOurs(p system.Package) bool { return vendorstack.IsOurs(p.Name, p.Version) }

func isUnfinished(p system.Package) bool {
	return slices.Contains([]string{"half-installed", "unpacked", "half-configured"}, strings.Fields(p.Status)[2])
}

// namesOf returns the installed packages that pass a test.
func namesOf(packages system.Status, test func(system.Package) bool) []string {
	var names []string
	for _, p := range packages.Installed() {
		if test(p) {
			names = append(names, p.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func older(a, b string) bool { return control.CompareVersions(a, b) < 0 }

func (n *node) readPackages() (system.Status, error) {
	text, err := n.Text(system.StatusFile)
	if err != nil {
		return nil, err
	}
	status, err := system.ParseStatus(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", system.StatusFile, err)
	}
	return status, nil
}

func checkPackages(_ context.Context, n *node) []Check {
	packages, err := n.packages()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return []Check{unreadable(err)}
	}
	ours, originals := namesOf(packages, isOurs), namesOf(packages, n.vendorPackages().Has)
	if len(ours)+len(originals) == 0 && !n.hasFabric() && !n.installed("ucx") {
		return nil
	}
	isHeld := func(p system.Package) bool {
		return strings.HasPrefix(p.Status, "hold") && (isOurs(p) || n.vendorPackages().Has(p))
	}
	checks := judgeSuite(n, packages)
	// `mofedeb image` runs no script, and what it adds works without.
	onlyUnpacked := n.inContainer() && len(namesOf(packages, func(p system.Package) bool { return isUnfinished(p) && !strings.HasSuffix(p.Status, "unpacked") })) == 0
	if names := namesOf(packages, isUnfinished); len(names) > 0 && onlyUnpacked {
		checks = append(checks, found(Info, "The scripts of %s have not run, as is usual in an image from `mofedeb image`. `dpkg --configure -a` runs them.", listFirst(names)))
	} else if len(names) > 0 {
		checks = append(checks, found(Fail, "dpkg did not finish installing %s.", listFirst(names)).WithRemedy("%s", finishInstalling(n, packages)))
	}
	if len(originals) > 0 {
		checks = append(checks, judgeOriginals(n, packages, originals, ours))
	}
	if ucx, ok := packages.Find("ucx"); ok && !n.vendorPackages().Has(ucx) {
		checks = append(checks, found(Warn, "The package ucx %s is not Debian's. It takes the place of libucx0, which Debian's Open MPI needs.", ucx.Version).
			WithRemedy("`apt install libucx0 ucx-` undoes that; mofed-ucx is a newer UCX that installs beside Debian's."))
	}
	if broken := brokenRelations(packages); len(broken) > 0 {
		checks = append(checks, found(Fail, "Dependencies are broken: %s.", listFirst(broken)).WithRemedy("`apt-get -s --fix-broken install` shows what apt would do about it."))
	}
	if names := namesOf(packages, isHeld); len(names) > 0 {
		checks = append(checks, found(Info, "On hold: %s.", listFirst(names)))
	}
	if len(checks) == 0 {
		return []Check{found(OK, "All are configured, and none of the vendor's displaces Debian's.")}
	}
	return checks
}

// finishInstalling puts first what would make dpkg fail again.
func finishInstalling(n *node, packages system.Status) string {
	const configure = "Run `dpkg --configure -a`, and read the first error."
	obsolete := namesOf(packages, func(p system.Package) bool { return isUnfinished(p) && isOldPeermem(p) })
	halfInstalled := namesOf(packages, func(p system.Package) bool { return strings.HasSuffix(p.Status, "half-installed") })
	switch {
	case len(obsolete) > 0 && len(judgeOldPeermem(n)) > 0:
		return "nv_peer_mem is obsolete, and fails each time: `apt purge " + strings.Join(namesOf(packages, isOldPeermem), " ") + "`."
	case len(halfInstalled) > 0:
		return "`apt install --reinstall " + strings.Join(halfInstalled, " ") + "`. " + configure
	}
	return configure
}

func judgeOriginals(n *node, packages system.Status, originals, ours []string) Check {
	const migrate = "`mofedeb migrate` shows how it would swap them for mofed-* packages, which install beside Debian's."
	remedy := migrate
	if n.hasFabric() && !n.vendorDriverFits() {
		remedy = "MOFED is not the cure for this node's fabric: remove the vendor's packages, and reinstall Debian's rdma-core and ibverbs-providers."
	}
	displacing := slices.DeleteFunc(slices.Clone(originals), func(name string) bool { return !slices.Contains(sharedNames, name) })
	// The tool and the keyring come first in a migration; they clash with nothing.
	ours = slices.DeleteFunc(slices.Clone(ours), func(name string) bool { return name == "mofedeb" || name == "mofed-archive-keyring" })
	lost := n.removedPackages(packages)
	switch {
	case len(ours) > 0:
		return found(Fail, "The vendor's originals (%s) are installed beside repacked ones, so two stacks mix.", listFirst(originals)).WithRemedy("%s", remedy)
	case len(lost) > 0 && len(displacing) > 0:
		return found(Fail, "The vendor's own %s displace Debian's, and %s were removed.", listFirst(displacing), listFirst(lost)).WithRemedy("%s Then install those again.", remedy)
	case len(displacing) > 0:
		return found(Fail, "The vendor's own %s displace Debian's. That removes or breaks Debian's Open MPI, and the Boost, OpenCV, PyTorch and ROS that need it.", listFirst(displacing)).WithRemedy("%s", remedy)
	}
	return found(Info, "The vendor's own %s: installed, but not in the place of Debian's libraries.", listFirst(originals))
}

// removedPackages searches dpkg's database and log for the packages that installing the vendor's stack usually removes.
func (n *node) removedPackages(packages system.Status) []string {
	var names []string
	for _, p := range packages {
		if strings.HasSuffix(p.Status, "config-files") {
			names = append(names, p.Name)
		}
	}
	for line := range strings.Lines(n.Value("/var/log/dpkg.log.1") + "\n" + n.Value("/var/log/dpkg.log")) {
		if words := strings.Fields(line); len(words) > 3 && (words[2] == "remove" || words[2] == "purge") {
			name, _, _ := strings.Cut(words[3], ":")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		_, back := packages.Find(name)
		return back || !removedWithOpenMPI.MatchString(name)
	})
}

// brokenRelations finds what a forced dpkg leaves behind.
func brokenRelations(status system.Status) []string {
	var installed []*depsolve.Package
	for _, p := range status.Installed() {
		installed = append(installed, p.Package)
	}
	universe := depsolve.NewUniverse(status.Architecture(), installed)
	var broken []string
	for _, p := range installed {
		for relation := range depsolve.Relations(p.Needs()) {
			foreign := slices.ContainsFunc(slices.Collect(control.ScanRelations(relation)), func(a control.Relation) bool { return a.Qualifier != "" && a.Qualifier != "any" })
			if !foreign && len(universe.Candidates(relation)) == 0 {
				broken = append(broken, p.Name+" lacks "+relation)
			}
		}
		for _, o := range universe.Opposed(p) {
			broken = append(broken, p.Name+" "+o.Verb+" "+o.To.Name)
		}
	}
	return broken
}
