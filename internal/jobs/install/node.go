package install

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/apt"
	"mofedeb/internal/debian/system"
	"mofedeb/repack"
)

// toolPackage is mofedeb itself, which a cluster's repository offers.
const toolPackage = "mofedeb"

// A node is what the machine says of itself.
type node struct {
	suite, architecture string // suite is "" if it is not Debian
	status              system.Status
	interrupted         bool // dpkg was killed, or failed
}

func readNode(ctx context.Context) (n node, err error) {
	text, err := apt.Status(ctx)
	if err == nil {
		n.status, err = system.ParseStatus(text)
	}
	if err != nil {
		return n, fmt.Errorf("cannot ask dpkg what is installed (%w); run this on the Debian node itself", err)
	}
	n.architecture = n.status.Architecture()
	osRelease, _ := os.ReadFile("/etc/os-release") // without it, this is not Debian
	if variables := system.ParseOSRelease(string(osRelease)); variables["ID"] == "debian" {
		n.suite = variables["VERSION_CODENAME"]
	}
	journal, _ := os.ReadDir("/var/lib/dpkg/updates")
	n.interrupted = len(journal) > 0 || slices.ContainsFunc(n.status.Installed(), func(p system.Package) bool { return !strings.HasSuffix(p.Status, " ok installed") })
	return n, nil
}

// knows also finds a package that was removed and has left its configuration.
func (n node) knows(name string) bool {
	return slices.ContainsFunc(n.status, func(p system.Package) bool { return p.Name == name && !strings.HasSuffix(p.Status, "not-installed") })
}

// isTorn is true of a package whose files dpkg was writing or deleting when it was killed.
func isTorn(p system.Package) bool {
	return strings.Contains(p.Status, "reinstreq") || strings.HasSuffix(p.Status, "half-installed")
}

// isOurs goes by the version: one of ours has a name of the vendor's, and a site may call its own package mofed-config.
func isOurs(name, version string) bool {
	_, ours := repack.ParseVersion(version)
	return ours || name == aptrepo.NodeKeyringPackage
}
