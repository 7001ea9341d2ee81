package doctor

import (
	"context"
	"path"
	"slices"
	"strings"
)

const useStockDriver = "Go back to Debian's driver: `apt purge mofed-kernel-dkms` (the vendor's own package is mlnx-ofed-kernel-dkms), then reboot."

func checkAdapters(_ context.Context, n *node) []Check {
	var checks []Check
	if n.sysfsErr != nil {
		checks = append(checks, unreadable(n.sysfsErr))
	}
	for _, card := range n.recovery {
		checks = append(checks, found(Fail, "PCI id %04x means that the card is in flash recovery: its firmware did not start.", card.id).
			WithRemedy("Write the firmware again with mstflint, then power the node off and on.").About(card.address))
	}
	for _, adapter := range n.adapters {
		checks = append(checks, judgeAdapter(n, adapter).About(adapter.address))
	}
	if fabric := n.pluginFabric(); fabric != "" {
		check := found(Info, "The fabric is %s, which is reached through libfabric. MOFED is not the cure for its problems.", fabric)
		if fabric == "EFA" && n.vendorDriverLoaded() && !slices.ContainsFunc(n.devices, func(d rdmaDevice) bool { return d.pci.isEFA() }) {
			check = found(Fail, "EFA has no RDMA device, and MOFED is loaded. MOFED is not the cure: it has no EFA driver and breaks Debian's.").WithRemedy(useStockDriver)
		}
		checks = append(checks, check)
	}
	for _, device := range n.devices {
		if device.pci.vendor != vendorMellanox && !device.pci.isEFA() {
			checks = append(checks, found(Info, "not a Mellanox adapter, so MOFED does not apply to it.").About(device.name))
		}
	}
	if len(checks) == 0 {
		return []Check{found(Info, "There is no RDMA adapter, so the checks of links, verbs and limits do not apply.")}
	}
	return checks
}

func judgeAdapter(n *node, adapter pciDevice) Check {
	card, family := adapter.model(), adapter.family()
	hasDevice := func(same func(pciDevice) bool) bool {
		return slices.ContainsFunc(n.devices, func(d rdmaDevice) bool { return same(d.pci) })
	}
	slot := func(d pciDevice) string { return strings.TrimSuffix(d.address, path.Ext(d.address)) }
	// MOFED 4.9 and 5.0 still drive the old cards.
	version := n.Value("/sys/module/mlx5_core/version") + n.Value("/sys/module/mlx4_core/version")
	oldVendorDriver := strings.HasPrefix(version, "4.") || strings.HasPrefix(version, "5.0-")

	switch {
	case adapter.passedThrough():
		return found(Info, "%s is bound to %s, for a virtual machine.", card.name, adapter.driver)
	case card.dropped && n.vendorDriverLoaded() && !oldVendorDriver:
		return found(Fail, "%s has had no driver in MOFED since 5.1, and MOFED is loaded. MOFED is not the cure for this card.", card.name).WithRemedy(useStockDriver)
	case hasDevice(func(d pciDevice) bool { return d.address == adapter.address }):
		if card.dropped && !n.vendorDriverLoaded() {
			check := found(OK, "%s on Debian's %s driver. Stay on it: MOFED is not the cure, as it dropped this card in 5.1.", card.name, family)
			check.AlwaysShown = true
			return check
		}
		return found(OK, "%s, driven by %s.", card.name, family)
	case adapter.driver == "" && adapter.virtualFunction:
		return found(Info, "%s is not bound to a driver.", card.name)
	case n.missingVendorModule() != "":
		return found(Fail, "%s has no RDMA device, since MOFED's %s is not loaded.", card.name, n.missingVendorModule()).WithRemedy("See the stack finding.")
	case adapter.driver == "" && n.loaded(family+"_core"):
		return found(Fail, "%s has no driver: %s_core is loaded, but did not take it.", card.name, family).
			WithRemedy("`dmesg | grep %s` says why; often the firmware did not start, and the node must be powered off and on.", adapter.address)
	case adapter.driver == "":
		return found(Fail, "%s has no driver.", card.name).WithRemedy("Run `modprobe %s_core`; if that fails, `dmesg` says why.", family)
	case hasDevice(func(d pciDevice) bool { return slot(d) == slot(adapter) }):
		return found(Info, "%s has no RDMA device of its own, as is normal for the second port of a bond.", card.name)
	case n.inContainer() && len(n.devices) > 0:
		return found(Info, "%s was not given to this container.", card.name)
	}
	check := found(Fail, "%s has no entry in /sys/class/infiniband, so RDMA cannot use it.", card.name)
	if n.loaded(family + "_ib") {
		return check.WithRemedy("%s_ib is loaded: `dmesg` says why it passed the card over. On Ethernet, see that `devlink dev param show` has enable_roce on.", family)
	}
	return check.WithRemedy("%s", n.loadAtBoot(family+"_ib"))
}

// loadAtBoot says how to load a module. It suggests rdma-core, which loads modules at boot, only if that is not installed.
func (n *node) loadAtBoot(module string) string {
	if n.installed("rdma-core") {
		return "Run `modprobe " + module + "`; if that fails, `dmesg` says why. See that /etc/modprobe.d does not bar it at boot."
	}
	return "Run `modprobe " + module + "`. To load it at boot, `apt install rdma-core`."
}
