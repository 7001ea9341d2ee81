package doctor

import (
	"context"
	"strings"
)

// checkStack compares the driver in memory with the one on disk.
func checkStack(_ context.Context, n *node) []Check {
	const reboot = "Run `update-initramfs -u`, then reboot."
	loaded, installed := n.vendorDriverLoaded(), n.vendorDriverInstalled()
	if !loaded && !n.hasVerbsDevice() {
		return nil
	}
	name := "the kernel's own driver"
	if loaded {
		name = strings.TrimSpace("MOFED " + n.Value("/sys/module/mlx5_core/version"))
	}
	switch {
	case !n.Exists("/sys/module"):
		return []Check{found(Unknown, "/sys/module is absent, so the loaded driver cannot be told.")}
	case installed && !loaded:
		return []Check{found(Warn, "MOFED's driver is installed for %s but not loaded.", n.kernel).withRemedy(reboot)}
	case !loaded && !n.loaded("ib_core") && len(n.devices) == 0:
		return []Check{found(Info, "No RDMA driver is loaded.")}
	case n.modules() == nil:
		return []Check{found(Info, "Running %s. The kernel's module files are not here to compare it with.", name)}
	case loaded && !installed:
		return []Check{found(Warn, "Running %s, which is no longer installed for %s.", name, n.kernel).withRemedy(reboot)}
	}
	if running := n.Value("/sys/module/ib_core/srcversion"); running != "" && n.modules().Has("ib_core") {
		core, err := n.modules().Read("ib_core")
		if err != nil {
			return []Check{unreadable(err)}
		}
		if core.Info["srcversion"] != running {
			return []Check{found(Warn, "The loaded ib_core (srcversion %s) is not %s: the node has not rebooted since an upgrade, or its initramfs is stale.", running, core.Path).withRemedy(reboot)}
		}
	}
	return []Check{found(OK, "Running %s on %s.", name, n.kernel)}
}
