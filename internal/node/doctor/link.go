package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
)

func checkLinks(_ context.Context, n *node) []Check {
	ports := n.ports()
	connected := len(n.slingshot) > 0 || slices.ContainsFunc(ports, port.active)
	var checks []Check
	for _, p := range ports {
		var found []Check
		if p.active() {
			found = slices.Concat(judgeRate(n, p), judgeCounters(n, p), judgeRoCE(n, p))
		}
		if !slices.ContainsFunc(found, Check.IsProblem) {
			found = append(found, judgeLink(n, p, connected))
		}
		for _, check := range found {
			checks = append(checks, check.About(p.String()))
		}
	}
	for _, adapter := range n.hostAdapters() {
		for _, file := range n.Glob(adapter.dir, "net/*/bonding_slave/mii_status") {
			if n.Value(file) == "down" {
				checks = append(checks, found(Warn, "this member of a bond is down, so the bond has lost bandwidth or its reserve.").
					WithRemedy(checkCable).About(path.Base(path.Dir(path.Dir(file)))))
			}
		}
	}
	return checks
}

const checkCable = "Check the cable and the switch port."

// judgeLink ignores the rate of a port that is down, because the kernel then reports a placeholder.
func judgeLink(n *node, p port, connected bool) Check {
	check := found(Fail, "state %s, physical state %s, and no other port is active.", p.state, p.physical)
	switch {
	case p.err != nil:
		return unreadable(p.err)
	case p.active():
		layer := p.layer
		if p.roce() {
			layer = "RDMA over Ethernet"
		} else if !p.infiniBand() {
			layer = "the link"
		}
		return found(OK, "%s is active at %s.", layer, cmp.Or(p.rate, "a rate that the driver does not report"))
	case connected && p.linkUp() && p.infiniBand(): // the subnet-manager check speaks of it
		return found(Info, "the cable is up, but the port is in state %s.", p.state)
	case connected:
		reason, status := n.whyNotSpare(p), Warn
		if lost, left := n.infiniBandLost(); p.infiniBand() && lost > left && n.ncclSelects(p) {
			reason = fmt.Sprintf("no InfiniBand port is active, and Ethernet has only %g Gb/s", left)
			if n.hasGPU() && lost >= 4*left {
				status = Fail
			}
		}
		if reason == "" {
			return found(Info, "down (%s); a spare port, unless it should be cabled.", p.physical)
		}
		check = found(status, "down (%s), and it is meant to be up: %s.", p.physical, reason)
	}
	flags, _ := readHex(n.Tree, "/sys/class/net/"+n.interfaceOf(p)+"/flags")
	const interfaceUp = 1
	switch _, logged := n.standingFault(p.pci.address); {
	case logged:
		return check.WithRemedy("See the kernel-log finding.")
	case p.linkUp() && p.infiniBand():
		return check.WithRemedy("The cable is good: see the subnet-manager finding.")
	case !p.infiniBand() && flags&interfaceUp == 0:
		return check.WithRemedy("Bring its network interface up with `ip link set %s up`, and check the cable.", cmp.Or(n.interfaceOf(p), "INTERFACE"))
	case p.infiniBand() && p.physical == "Disabled":
		return check.WithRemedy("Enable the port with `ibportstate -C %s -P %d -D 0 %[2]d enable` (from infiniband-diags), and check that a cable is plugged in.", p.device, p.number)
	}
	return check.WithRemedy(checkCable)
}

// whyNotSpare returns the evidence that a port which is down should be up, or "" if it looks like a spare.
func (n *node) whyNotSpare(p port) string {
	// The second port of each card is often left without a cable.
	rails := slices.DeleteFunc(n.siblings(p), func(other port) bool {
		return other.number != p.number || path.Ext(other.pci.address) != path.Ext(p.pci.address)
	})
	up := len(slices.DeleteFunc(slices.Clone(rails), func(other port) bool { return !other.active() }))
	const unassigned = 0xffff
	fault, logged := n.standingFault(p.pci.address)
	switch setting := n.settingThatNames(p); {
	case setting != "":
		return setting + " names it"
	case !n.ncclSelects(p) || p.pci.isVirtual():
		return ""
	case logged:
		return fault.meaning
	case n.counter(p, "counters/link_downed") > 0 && p.physical != "Disabled" || p.lid != 0 && p.lid != unassigned && p.physical == "LinkErrorRecovery":
		return "it has been up since the driver was loaded"
	case strings.Contains(p.physical, "Training") || p.physical == "LinkErrorRecovery":
		return "a cable is there, but the link does not train"
	case slices.ContainsFunc(n.gids(p), gid.routable):
		return "its interface has an address"
	case up != len(n.gpus) && (up >= 3 && up == len(rails) || up*2 > len(rails) && len(rails)+1 == len(n.gpus)):
		return fmt.Sprintf("the same port is active on %d other such cards", up)
	}
	return ""
}

// infiniBandLost returns, if no InfiniBand link is up, what the cards that have no active port could carry,
// and what the active Ethernet ports do, in Gb/s. Idle cards beside a faster Ethernet are spares.
func (n *node) infiniBandLost() (lost, left float64) {
	ports, cards := n.ports(), map[string]float64{}
	for _, p := range ports {
		inUse := slices.ContainsFunc(ports, func(other port) bool { return other.active() && other.pci.slot() == p.pci.slot() })
		switch {
		case p.infiniBand() && p.linkUp() || len(n.slingshot) > 0:
			return 0, 0
		case p.active():
			left += leadingNumber(p.rate)
		case p.infiniBand() && !inUse && !p.pci.virtualFunction && n.ncclSelects(p):
			cards[p.pci.slot()] = 4 * cmp.Or(p.pci.model().laneRate, 25)
		}
	}
	for _, rate := range cards {
		lost += rate
	}
	return lost, left
}

// siblings returns the other ports of the same kind of card and link layer. The PSID tells a card's variants apart.
func (n *node) siblings(p port) []port {
	return slices.DeleteFunc(n.ports(), func(other port) bool {
		return other.dir == p.dir || other.pci.id != p.pci.id || other.psid != p.psid || other.layer != p.layer
	})
}
