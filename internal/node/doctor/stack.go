package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

func (n *node) driverName() string {
	switch {
	case n.vendorDriverLoaded():
		return strings.TrimSpace("MOFED " + n.Value("/sys/module/mlx5_core/version"))
	case n.loaded("ib_core") || len(n.devices) > 0:
		return "the kernel's own driver"
	}
	return "no RDMA driver"
}

// missingVendorModule returns the module whose absence keeps the vendor's stack from driving any card, or "".
func (n *node) missingVendorModule() string {
	adapters := slices.DeleteFunc(n.hostAdapters(), func(d pciDevice) bool { return d.model().dropped })
	switch {
	case !n.vendorDriverLoaded() || len(adapters) == 0 || slices.ContainsFunc(n.devices, func(d rdmaDevice) bool { return d.pci.isAdapter() }):
	case !n.loaded("mlx5_core"):
		return "mlx5_core"
	case !n.loaded("mlx5_ib"):
		return "mlx5_ib"
	}
	return ""
}

// checkStack compares the driver in memory with the one on disk.
func checkStack(_ context.Context, n *node) []Check {
	reboot := "Run " + n.updateInitramfs() + ", then reboot."
	loaded, installed := n.vendorDriverLoaded(), n.vendorDriverInstalled()
	if !loaded && !n.hasVerbsDevice() {
		return nil
	}
	name, failed := n.driverName(), n.missingVendorModule()
	switch {
	case !n.Exists("/sys/module"):
		return []Check{found(Unknown, "/sys/module is absent, so the loaded driver cannot be told.")}
	case failed != "":
		remedy := cmp.Or(n.whyNotLoadable(failed), n.loadAtBoot(failed)+" After an upgrade: "+reboot)
		if !strings.Contains(remedy, n.stockDriverRemedy()) {
			remedy += " Or: " + n.stockDriverRemedy()
		}
		return []Check{found(Fail, "MOFED's core is loaded, but its %s is not, so the adapter is out of use. It may not fit this kernel (%s), or lack a signature.", failed, n.kernel).
			WithRemedy("%s", remedy)}
	case installed && !loaded:
		return []Check{found(Warn, "MOFED's driver is installed for %s but not loaded.", n.kernel).WithRemedy("%s", cmp.Or(n.whyNotLoadable("mlx_compat"), reboot))}
	case !loaded && !n.loaded("ib_core") && len(n.devices) == 0:
		return []Check{found(Info, "No RDMA driver is loaded.")}
	case n.modules() == nil:
		return []Check{found(Info, "Running %s. The kernel's module files are not here to compare it with.", name)}
	case loaded && !installed:
		return []Check{found(Warn, "Running %s, which is no longer installed for %s.", name, n.kernel).WithRemedy("%s", reboot)}
	}
	if running := n.Value("/sys/module/ib_core/srcversion"); running != "" && n.modules().Has("ib_core") {
		core, err := n.modules().Read("ib_core")
		if err != nil {
			return []Check{unreadable(err)}
		}
		if core.Info["srcversion"] != running {
			return []Check{found(Warn, "The loaded ib_core (srcversion %s) is not %s: the node has not rebooted since an upgrade, or its initramfs is stale.", running, core.Path).WithRemedy("%s", reboot)}
		}
	}
	if len(n.devices) == 0 && n.vendorDriverFits() {
		return []Check{found(Info, "Running %s on %s, but it has made no RDMA device: see the adapter finding.", name, n.kernel)}
	}
	return []Check{found(OK, "Running %s on %s.", name, n.kernel)}
}
