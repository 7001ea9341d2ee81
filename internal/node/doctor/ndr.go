package doctor

import (
	"context"
	"path"
	"strings"

	"mofedeb/internal/debian/system"
)

func (p port) isNDR() bool {
	return p.infiniBand() && (strings.Contains(p.rate, "NDR") || strings.Contains(p.rate, "XDR"))
}

// checkNDR asks whether the subnet manager knows the link's speed. A port can
// be ACTIVE under one that does not.
func checkNDR(_ context.Context, n *node) []Check {
	var checks []Check
	for _, p := range n.ports() {
		if p.infiniBand() && p.linkUp() && (p.isNDR() || p.pci.model().ndr) {
			checks = append(checks, judgeNDR(n, p).About(p.String()))
		}
	}
	return checks
}

func judgeNDR(n *node, p port) Check {
	switchManager := n.useVendorManager()
	// A manager that fails to configure the port never gives it a LID.
	local := p.isManager() || !p.active() && n.managerRuns()
	manager, known := n.localManager()
	upstream := local && n.managerIsUpstream()
	switch {
	case p.rate == "":
		return found(Unknown, "the driver does not report the link's rate.")
	case !p.isNDR() && upstream:
		return found(Warn, "%s can do NDR but runs at %s, under opensm %s, which may be what holds it back.", p.pci.model().name, p.rate, manager.Version).
			WithRemedy("If the switch and cable are NDR: %s", switchManager)
	case !p.isNDR():
		return found(Info, "%s runs at %s. For NDR the card's variant, the cable and the switch must all support it.", p.pci.model().name, p.rate)
	case !local:
		return found(Unknown, "%s; whether the subnet manager supports it cannot be seen from here.", p.rate)
	case !known:
		return found(Unknown, "%s is managed from this node, by a program that belongs to no known package.", p.rate).
			WithRemedy("Run doctor as root, outside any container. The one in mofed-opensm supports NDR.")
	case upstream && older(manager.Version, "3.3.24"):
		return found(Fail, "%s is managed by this node's opensm %s, which predates NDR and cannot set it up properly, even if the port is ACTIVE.", p.rate, manager.Version).WithRemedy("%s", switchManager)
	case upstream:
		return found(Warn, "%s is managed by this node's opensm %s, whose support for it is incomplete.", p.rate, manager.Version).WithRemedy("%s", switchManager)
	}
	return found(OK, "%s is managed by this node's %s %s.", p.rate, manager.Name, manager.Version)
}

// localManager returns the package of the running opensm or, if the process
// cannot be seen, the only one installed.
func (n *node) localManager() (system.Package, bool) {
	packages, _ := n.packages()
	stock, hasStock := packages.Find("opensm")
	ours, hasOurs := packages.Find("mofed-opensm")
	for _, dir := range n.processes()["opensm"] {
		program := strings.TrimSuffix(n.Link(dir+"/exe"), " (deleted)")
		if program == "" { // only root may read that link
			program, _, _ = strings.Cut(n.Value(dir+"/cmdline"), "\x00")
		}
		switch {
		case n.origin(program).kind == originOurs:
			return ours, hasOurs
		case program == "/usr/sbin/opensm" || program == "/sbin/opensm":
			return stock, hasStock
		case path.IsAbs(program):
			return system.Package{}, false
		}
	}
	if hasOurs {
		return ours, !hasStock
	}
	return stock, hasStock
}
