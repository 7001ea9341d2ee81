package install

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/driver/peermem"
	"mofedeb/internal/node/doctor"
)

const (
	driverPackage  = "mofed-kernel-dkms"
	managerPackage = "mofed-opensm"
	cudaPackage    = "mofed-cuda"
)

// A choice holds the packages that the node should have, each with its reason, and what it goes without.
type choice struct {
	wanted  map[string]string
	omitted []Step
}

// A chooser is all that the choice depends on.
type chooser struct {
	doctor.Needs
	release release
	// has reports whether the node has a package, or gets it by migrating.
	has func(name string) bool
	// headers are the packages that DKMS would need for the node's kernel, as far as apt has them.
	headers []string
}

func (c chooser) choose(named []string) (choice, error) {
	chosen := choice{wanted: map[string]string{aptrepo.NodeKeyringPackage: "it keeps the repository's key up to date"}}
	for _, name := range named {
		if !c.release.has(name) {
			return chosen, c.refuse(name)
		}
		chosen.wanted[name] = "named by --package"
	}
	if len(named) > 0 {
		return chosen, nil
	}
	c.userSpace(&chosen)
	c.cuda(&chosen)
	c.driver(&chosen)
	if ports := strings.Join(c.Unmanaged, ", "); ports != "" && c.release.has(managerPackage) {
		chosen.wanted[managerPackage] = "no subnet manager has configured " + ports + "; it is not started"
	}
	if c.release.has(toolPackage) && !c.has(toolPackage) {
		chosen.wanted[toolPackage] = "it has doctor, and is upgraded with the rest"
	}
	if len(chosen.wanted) == 1 {
		return chosen, fmt.Errorf("nothing of %s suits this node by default; name what you want with --package, out of %s", c.release, strings.Join(c.names(), ", "))
	}
	return chosen, nil
}

func (c chooser) names() []string { return slices.Sorted(maps.Keys(c.release)) }

func (c chooser) refuse(name string) error {
	for _, ours := range c.names() {
		if c.release[ours].Control.Get("Mofedeb-Vendor-Package") == name {
			return fmt.Errorf("--package: %s is the vendor's name; ours is %s", name, ours)
		}
	}
	return fmt.Errorf("--package: there is no %s in %s; name others, or go back to the default with --unset package. It has %s", name, c.release, strings.Join(c.names(), ", "))
}

var (
	forDebugging = regexp.MustCompile(`-dbg(sym)?$`)
	forCUDA      = regexp.MustCompile(`-(cuda|gdrcopy)$`)
)

func (c chooser) userSpace(chosen *choice) {
	const reason = "the vendor's user space, which runs on any driver"
	if at := slices.IndexFunc(aptrepo.UserSpaceMetapackages(), c.release.has); at >= 0 {
		chosen.wanted[aptrepo.UserSpaceMetapackages()[at]] = reason
		return
	}
	// A source bundle, or a directory of debs, has no metapackage.
	for name, p := range c.release {
		needs := slices.Collect(control.ScanRelations(p.Control.Get("Depends")))
		if slices.ContainsFunc(needs, func(r control.Relation) bool { return r.Name == envPackage }) && !forDebugging.MatchString(name) && !forCUDA.MatchString(name) {
			chosen.wanted[name] = reason
		}
	}
}

func (c chooser) cuda(chosen *choice) {
	if !c.GPU {
		return
	}
	names := slices.DeleteFunc(c.names(), func(name string) bool { return !strings.HasSuffix(name, "-cuda") })
	if c.release.has(cudaPackage) {
		names = []string{cudaPackage}
	}
	for _, name := range names {
		chosen.wanted[name] = "there is a GPU, and this lets UCX and MPI use its memory"
	}
	if len(names) == 0 {
		chosen.omit("the CUDA packages", "the release has none; --cuda makes them from a source bundle")
	}
}

func (c chooser) driver(chosen *choice) {
	present := c.has(driverPackage) || c.has(dkms.Prebuilt+"-"+c.Kernel) || c.has(c.prebuilt())
	omit := func(reason string) { chosen.omit("the kernel driver", reason) }
	switch {
	case !c.Peermem && present:
	case !c.Peermem:
		omit(c.Why)
	case !c.release.has(peermem.Name) || !present && !c.release.has(driverPackage) && c.prebuilt() == "":
		omit(c.Why + ", but the release has no driver")
	case present:
		chosen.wanted[peermem.Name] = c.Why
	case len(c.Losses) > 0:
		omit(c.Why + ", but the driver would take away " + strings.Join(c.Losses, "; "))
	case c.prebuilt() != "":
		chosen.wanted[peermem.Name], chosen.wanted[c.prebuilt()] = c.Why, "the kernel driver, which peermem needs"
	case c.kernelLimit() != "":
		omit(c.Why + ", but this release's driver is made for kernels before " + c.kernelLimit())
	case !c.Headers && len(c.headers) == 0:
		omit(c.Why + ", but apt has no headers for Linux " + c.Kernel)
	default:
		chosen.wanted[peermem.Name], chosen.wanted[driverPackage] = c.Why, "the kernel driver, which peermem needs"
	}
}

// prebuilt returns the release's package of modules for the node's kernel, or "".
func (c chooser) prebuilt() string {
	for _, name := range []string{dkms.Prebuilt + "-" + flavour(c.Kernel), dkms.Prebuilt + "-" + c.Kernel} {
		// The metapackage of a flavour leads to the suite's kernel, and not to a backported one.
		if c.release.has(name) && (!strings.Contains(c.Kernel, "bpo") || strings.HasSuffix(name, c.Kernel)) {
			return name
		}
	}
	return ""
}

// kernelLimit returns the first Linux that the driver does not fit, if the node has reached it.
func (c chooser) kernelLimit() string {
	fields := c.release[driverPackage].Control
	limit := cmp.Or(fields.Get("Mofedeb-Uncompilable"), fields.Get("Mofedeb-Kernel-Limit"))
	if limit == "" || control.CompareVersions(c.Kernel, strings.TrimPrefix(limit, "Linux ")) < 0 {
		return ""
	}
	return limit
}

// flavour returns cloud-amd64 for 6.1.0-59-cloud-amd64.
func flavour(kernel string) string {
	return regexp.MustCompile(`^(\d[^-]*-)+`).ReplaceAllString(kernel, "")
}

func (c *choice) omit(subject, reason string) {
	c.omitted = append(c.omitted, Step{"leave out", subject, reason})
}
