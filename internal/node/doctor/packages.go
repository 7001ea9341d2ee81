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
)

const dpkgStatus = "/var/lib/dpkg/status"

type debianPackage struct {
	name, version string
	want, state   string // the first and last word of Status
}

type packageList []debianPackage

var (
	vendorVersion = regexp.MustCompile(`(?i)mlnx|ofed|-[\d.]+\.2\d{6}$`)
	vendorName    = regexp.MustCompile(`^(mlnx-|doca-)`)
	// Debian's own programs link against these, so the vendor's builds cannot keep the names.
	sharedNames = []string{"ibverbs-providers", "libibverbs1", "rdma-core", "ucx"}
	// What Debian's Open MPI takes with it when it goes.
	casualties = regexp.MustCompile(`^(libucx0|libopenmpi|openmpi-bin|libfabric1|libboost-(all|mpi)|libopencv-dev|python3-(opencv|torch)|ros-desktop)`)
)

func (p debianPackage) ours() bool {
	return strings.HasPrefix(p.name, "mofed-") || p.name == "mofedeb"
}

func (p debianPackage) vendorOriginal() bool {
	return !p.ours() && (vendorName.MatchString(p.name) || vendorVersion.MatchString(p.version))
}

func (p debianPackage) present() bool { return p.state != "not-installed" && p.state != "config-files" }

func (p debianPackage) unfinished() bool {
	return slices.Contains([]string{"half-installed", "unpacked", "half-configured"}, p.state)
}

func (l packageList) installed(name string) (debianPackage, bool) {
	if i := slices.IndexFunc(l, func(p debianPackage) bool { return p.name == name && p.present() }); i >= 0 {
		return l[i], true
	}
	return debianPackage{}, false
}

// names returns the installed packages that pass a test.
func (l packageList) names(test func(debianPackage) bool) []string {
	var names []string
	for _, p := range l {
		if p.present() && test(p) {
			names = append(names, p.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func older(a, b string) bool { return control.CompareVersions(a, b) < 0 }

func (n *node) readPackages() (packageList, error) {
	text, err := n.Text(dpkgStatus)
	if err != nil {
		return nil, err
	}
	paragraphs, err := control.Parse([]byte(text + "\n"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dpkgStatus, err)
	}
	var list packageList
	for _, p := range paragraphs {
		status := strings.Fields(p.Get("Status"))
		if len(status) != 3 {
			return nil, fmt.Errorf("%s: %q has no valid Status", dpkgStatus, p.Get("Package"))
		}
		list = append(list, debianPackage{p.Get("Package"), p.Get("Version"), status[0], status[2]})
	}
	return list, nil
}

func checkPackages(ctx context.Context, n *node) []Check {
	packages, err := n.packages()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return []Check{unreadable(err)}
	}
	ours, originals := packages.names(debianPackage.ours), packages.names(debianPackage.vendorOriginal)
	if len(ours)+len(originals) == 0 && !n.hasFabric() {
		return nil
	}
	var checks []Check
	if names := packages.names(debianPackage.unfinished); len(names) > 0 {
		checks = append(checks, found(Fail, "dpkg did not finish installing %s.", some(names)).cure("Run `dpkg --configure -a`, and read the first error."))
	}
	if len(originals) > 0 {
		checks = append(checks, judgeOriginals(n, packages, originals, ours))
	}
	if names := n.pendingRemovals(ctx); len(names) > 0 {
		checks = append(checks, found(Fail, "Dependencies are broken: apt would remove %s.", some(names)).cure("`apt-get -s --fix-broken install` shows why."))
	}
	if names := packages.names(func(p debianPackage) bool { return p.want == "hold" && (p.ours() || p.vendorOriginal()) }); len(names) > 0 {
		checks = append(checks, found(Info, "On hold: %s.", some(names)))
	}
	if len(checks) == 0 {
		return []Check{found(OK, "All are configured, and none of the vendor's displaces Debian's.")}
	}
	return checks
}

func judgeOriginals(n *node, packages packageList, originals, ours []string) Check {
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
		return found(Fail, "The vendor's originals (%s) are installed beside repacked ones, so two stacks mix.", some(originals)).cure("%s", remedy)
	case len(lost) > 0 && len(displacing) > 0:
		return found(Fail, "The vendor's own %s displace Debian's, and %s were removed.", some(displacing), some(lost)).cure("%s Then install those again.", remedy)
	case len(displacing) > 0:
		return found(Fail, "The vendor's own %s displace Debian's. That removes or breaks Debian's Open MPI, and the Boost, OpenCV, PyTorch and ROS that need it.", some(displacing)).cure("%s", remedy)
	}
	return found(Info, "The vendor's own %s: installed, but not in the place of Debian's libraries.", some(originals))
}

// removedPackages finds the usual casualties in dpkg's database and log.
func (n *node) removedPackages(packages packageList) []string {
	var names []string
	for _, p := range packages {
		if p.state == "config-files" {
			names = append(names, p.name)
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
		_, back := packages.installed(name)
		return back || !casualties.MatchString(name)
	})
}

// pendingRemovals has apt judge the installed packages alone. With its lists
// it would take seconds, and write its cache.
func (n *node) pendingRemovals(ctx context.Context) []string {
	args := []string{"-s", "--fix-broken", "install"}
	for _, option := range []string{"Cache::pkgcache=", "Cache::srcpkgcache=", "Log::Planner=", "Etc::sourcelist=/dev/null", "Etc::sourceparts=/dev/null"} {
		args = append(args, "-o", "Dir::"+option)
	}
	output, _ := n.run(ctx, "apt-get", args...)
	var names []string
	for line := range strings.Lines(output) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "Remv" {
			names = append(names, words[1])
		}
	}
	return names
}
