package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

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
	for _, card := range slices.Concat(n.hostAdapters(), n.gpus) {
		if !n.answers(card) {
			checks = append(checks, found(Fail, "this card has fallen off the PCIe bus: it is still listed, but does not answer.").WithRemedy(powerCycle).About(card.address))
		}
	}
	if fabric := n.pluginFabric(); fabric != "" {
		check := found(Info, "The fabric is %s, which is reached through libfabric. MOFED is not the cure for its problems.", fabric)
		if fabric == "EFA" && n.vendorDriverLoaded() && !slices.ContainsFunc(n.devices, func(d rdmaDevice) bool { return d.pci.isEFA() }) {
			check = found(Fail, "EFA has no RDMA device, and MOFED is loaded. MOFED is not the cure: it has no EFA driver and breaks Debian's.").WithRemedy("%s", n.stockDriverRemedy())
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
	// MOFED 4.9 and 5.0 still drive the old cards.
	version := n.Value("/sys/module/mlx5_core/version") + n.Value("/sys/module/mlx4_core/version")
	oldVendorDriver := strings.HasPrefix(version, "4.") || strings.HasPrefix(version, "5.0-")

	switch {
	case adapter.passedThrough():
		return found(Info, "%s is bound to %s, for a virtual machine.", card.name, adapter.driver)
	case card.dropped && n.vendorDriverLoaded() && !oldVendorDriver:
		return found(Fail, "%s has had no driver in MOFED since 5.1, and MOFED is loaded. MOFED is not the cure for this card.", card.name).WithRemedy("%s", n.stockDriverRemedy())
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
		return judgeRefusedAdapter(n, adapter)
	case adapter.driver == "":
		return found(Fail, "%s has no driver.", card.name).WithRemedy("%s", n.loadAtBoot(family+"_core"))
	case hasDevice(func(d pciDevice) bool { return d.slot() == adapter.slot() }):
		return found(Info, "%s has no RDMA device of its own, as is normal for the second port of a bond.", card.name)
	case n.inContainer() && len(n.devices) > 0:
		return found(Info, "%s was not given to this container.", card.name)
	}
	check := found(Fail, "%s has no entry in /sys/class/infiniband, so RDMA cannot use it.", card.name)
	if fault, logged := n.standingFault(adapter.address); logged {
		check.Finding += " The kernel's log shows that " + fault.meaning + "."
		return check.WithRemedy("%s", fault.cure(n))
	} else if n.loaded(family + "_ib") {
		return check.WithRemedy("%s_ib is loaded: `dmesg` says why it passed the card over. On Ethernet, see that `devlink dev param show` has enable_roce on.", family)
	}
	return check.WithRemedy("%s", n.loadAtBoot(family+"_ib"))
}

// judgeRefusedAdapter explains a card that its loaded driver did not take.
func judgeRefusedAdapter(n *node, adapter pciDevice) Check {
	check := found(Fail, "%s has no driver: %s_core is loaded, but did not take it.", adapter.model().name, adapter.family())
	look := "`dmesg | grep " + adapter.address + "` says why"
	override := n.Value(adapter.dir + "/driver_override")
	takesItsLike := slices.ContainsFunc(n.adapters, func(d pciDevice) bool { return d.id == adapter.id && d.driver != "" && !d.passedThrough() })
	switch fault, logged := n.standingFault(adapter.address); {
	case override != "" && override != "(null)" && override != adapter.family()+"_core":
		return check.WithRemedy("It is reserved for %s. To free it, `echo >%s/driver_override`, then `echo %s >/sys/bus/pci/drivers_probe`.", override, "/sys/bus/pci/devices/"+adapter.address, adapter.address)
	case n.driverIgnores(adapter):
		check.Finding += fmt.Sprintf(" It does not know the PCI id %04x.", adapter.id)
		return check.WithRemedy("The card is newer than the driver. Use a newer kernel, or a newer release of MOFED.")
	case logged:
		check.Finding += " The kernel's log shows that " + fault.meaning + "."
		return check.WithRemedy("%s", fault.cure(n))
	case n.vendorDriverLoaded() && !takesItsLike:
		check.Finding += " That is MOFED's driver, which may not fit this kernel" + quoted(n.lastLogged(driverTrouble)) + "."
		return check.WithRemedy("%s. Use a release of MOFED that supports %s and this card. Or: %s", look, n.kernel, n.stockDriverRemedy())
	case n.lastLogged(driverTrouble) != "" && !takesItsLike:
		check.Finding += " The driver itself failed" + quoted(n.lastLogged(driverTrouble)) + "."
		return check.WithRemedy("%s. Boot another kernel.", look)
	case n.inVirtualMachine():
		return check.WithRemedy("%s. %s", look, hostsFirmware)
	}
	return check.WithRemedy("%s; often the firmware did not start, and the node must be powered off and on.", look)
}

// driverIgnores reports whether the kernel's modules know other cards of this maker, but not this one.
func (n *node) driverIgnores(adapter pciDevice) bool {
	aliases, maker := n.Value("/lib/modules/"+n.kernel+"/modules.alias"), fmt.Sprintf("pci:v%08Xd", adapter.vendor)
	return strings.Contains(aliases, maker) && !strings.Contains(aliases, fmt.Sprintf("%s%08X", maker, adapter.id))
}

// answers reports whether a card is still on the bus. One that fell off keeps its place in sysfs, and reads as all ones.
func (n *node) answers(d pciDevice) bool {
	file, err := n.Open(d.dir + "/config")
	if err != nil {
		return true
	}
	defer file.Close()
	var id [4]byte
	_, _ = file.Read(id[:])
	return id != [4]byte{0xff, 0xff, 0xff, 0xff} || d.isVirtual() // a virtual function's id always reads so
}
