package doctor

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// A consumer is a module that links against the RDMA core.
type consumer struct {
	module string
	files  []string // patterns below /, of the files that show it in use
	inUse  string   // a regular expression for a line of those
	remedy string
}

func consumers() []consumer {
	mounts := []string{"etc/fstab", "proc/mounts"}
	const noReplacement = "MOFED has no replacement for it. " + useStockDriver
	return []consumer{
		{"rpcrdma", mounts, `\snfs4?\s+(\S*[,=])?rdma6?(,|\s|$)`, "`apt install mofed-mlnx-nfsrdma-dkms`"},
		{"nvme-rdma", []string{"etc/nvme/discovery.conf", "etc/nvme/config.json"}, `\brdma\b`, "`apt install mofed-mlnx-nvme-dkms`"},
		{"ib_iser", []string{"etc/iscsi/nodes/*/*/*", "var/lib/iscsi/nodes/*/*/*"}, `transport_name\s*=\s*iser`, "`apt install mofed-iser-dkms`"},
		{"cifs", mounts, `\s(cifs|smb3)\s`, noReplacement},
		{"ksmbd", []string{"etc/ksmbd/ksmbd.conf"}, `^path\s*=`, noReplacement},
		{"ko2iblnd", mounts, `@o2ib`, "Build Lustre again with `--with-o2ib=/usr/src/ofa_kernel/default`."},
		{"drbd_transport_rdma", []string{"etc/drbd.d/*"}, `transport\s+"?rdma`, "Build DRBD again, against /usr/src/ofa_kernel."},
	}
}

// checkStorageModules finds the storage modules that MOFED has disabled. MOFED's dummy
// modules load without an error, so the check reads the module files.
func checkStorageModules(_ context.Context, n *node) []Check {
	if !n.vendorDriverInstalled() {
		if n.vendorDriverLoaded() && n.modules() == nil && !n.inContainer() {
			return []Check{found(Unknown, "MOFED is loaded, but the module files of the running kernel are not here.")}
		}
		return nil
	}
	exported := n.vendorSymbols()
	var checks []Check
	var idle []string
	for _, c := range consumers() {
		if !n.modules().Has(c.module) {
			continue
		}
		module, err := n.modules().Read(c.module)
		if err != nil {
			checks = append(checks, unreadable(err))
			continue
		}
		fault := "is one of MOFED's empty dummy modules"
		if symbol, stale := module.Disagrees(exported); stale {
			fault = "was built for another RDMA core (the CRC of " + symbol + " differs) and cannot load"
		} else if !module.IsDummy() {
			if exported == nil && !n.loaded(strings.ReplaceAll(c.module, "-", "_")) {
				checks = append(checks, found(Unknown, "MOFED's Module.symvers for %s is not in /usr/src/ofa_kernel to compare with.", n.kernel).About(c.module))
			}
			continue
		}
		if user := c.user(n); user != "" {
			checks = append(checks, found(Fail, "%s needs %s, but %s %s.", user, c.module, module.Path, fault).WithRemedy("%s", c.remedy))
		} else {
			idle = append(idle, c.module)
		}
	}
	if len(idle) > 0 {
		checks = append(checks, found(Info, "Unusable under MOFED, but not needed here: %s.", strings.Join(idle, ", ")))
	}
	if len(checks) == 0 {
		return []Check{found(OK, "No storage module is broken by MOFED's core.")}
	}
	return checks
}

// user returns the file that shows the module to be needed, or "".
func (c consumer) user(n *node) string {
	inUse := regexp.MustCompile(c.inUse)
	for _, pattern := range c.files {
		for _, file := range n.Glob("/", pattern) {
			if slices.ContainsFunc(uncommented(n.Value(file)), inUse.MatchString) {
				return file
			}
		}
	}
	return ""
}
