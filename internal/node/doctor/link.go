package doctor

import (
	"cmp"
	"context"
	"slices"
)

func checkLinks(_ context.Context, n *node) []Check {
	ports := n.ports()
	connected := len(n.slingshot) > 0 || slices.ContainsFunc(ports, port.active)
	var checks []Check
	for _, p := range ports {
		checks = append(checks, judgeLink(p, connected).about(p.String()))
	}
	return checks
}

// judgeLink ignores the rate of a port that is down: it shows a made-up one.
func judgeLink(p port, connected bool) Check {
	switch {
	case p.err != nil:
		return unreadable(p.err)
	case p.active():
		layer := p.layer
		if layer == "Ethernet" {
			layer = "RDMA over Ethernet"
		} else if !p.infiniBand() {
			layer = "the link"
		}
		return found(OK, "%s is active at %s.", layer, cmp.Or(p.rate, "a rate that the driver does not report"))
	case connected && p.linkUp():
		return found(Info, "the cable is up, but the port is in state %s.", p.state)
	case connected:
		return found(Info, "down (%s); a spare port, unless it should be cabled.", p.physical)
	}
	check := found(Fail, "state %s, physical state %s, and no other port is active.", p.state, p.physical)
	switch {
	case p.linkUp() && p.infiniBand():
		return check.withRemedy("The cable is good: see the subnet-manager finding.")
	case !p.infiniBand():
		return check.withRemedy("Bring its network interface up with `ip link set INTERFACE up`, and check the cable.")
	case p.physical == "Disabled":
		return check.withRemedy("Enable the port with `ibportstate -C %s -P %d -D 0 %[2]d enable`, and check that a cable is plugged in.", p.device, p.number)
	}
	return check.withRemedy("Check the cable and the switch port.")
}

func checkSubnetManager(_ context.Context, n *node) []Check {
	var checks []Check
	for _, p := range n.ports() {
		if !p.infiniBand() || !p.linkUp() || p.err != nil {
			continue
		}
		var check Check
		switch {
		case !p.active():
			install := "`apt install opensm`"
			if p.isNDR() {
				install = "`apt install mofed-opensm`, `systemctl enable --now mofed-opensm.service`"
			}
			check = found(Fail, "the link is up but stays in state %s: no subnet manager has configured it.", p.state).
				withRemedy("Turn on the switch's manager, or run one on a single node of this fabric: %s.", install)
		case p.lidErr != nil:
			check = unreadable(p.lidErr)
		case p.isManager():
			check = found(OK, "managed from this node.")
		default:
			check = found(OK, "managed by LID %d.", p.managerLID)
		}
		checks = append(checks, check.about(p.String()))
	}
	return checks
}
