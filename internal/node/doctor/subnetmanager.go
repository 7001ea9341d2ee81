package doctor

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"
)

func checkSubnetManager(_ context.Context, n *node) []Check {
	var checks []Check
	for _, p := range n.ports() {
		if !p.infiniBand() || !p.linkUp() || p.err != nil {
			continue
		}
		var check Check
		switch {
		case !p.active() && p.pci.isVirtual() && !p.pci.model().mlx4:
			check = judgeVirtualPort(n, p)
		case !p.active():
			check = judgeUnmanagedPort(n, p)
		case p.lidErr != nil:
			check = unreadable(p.lidErr)
		case p.isManager():
			check = found(OK, "managed from this node.")
		default:
			check = found(OK, "managed by LID %d.", p.managerLID)
		}
		checks = append(checks, check.About(p.String()))
	}
	return checks
}

func (n *node) managerRuns() bool { return len(n.processes()["opensm"]) > 0 }

// installedManager returns the package with a subnet manager, ours first, or "".
func (n *node) installedManager() string {
	for _, name := range []string{"mofed-opensm", "opensm"} {
		if n.installed(name) {
			return name
		}
	}
	return ""
}

// useVendorManager names only the steps that are still to do.
func (n *node) useVendorManager() string {
	var steps []string
	if !n.installed("mofed-opensm") {
		steps = append(steps, "`apt install mofed-opensm`")
	}
	if n.installed("opensm") {
		steps = append(steps, "`systemctl disable --now opensm`")
	}
	return strings.Join(append(steps, "`systemctl enable --now mofed-opensm.service`."), ", ")
}

// managerIsUpstream reports whether this node's manager is Debian's, not the vendor's.
func (n *node) managerIsUpstream() bool {
	manager, known := n.localManager()
	return known && !n.vendorPackages().Has(manager) && !isOurs(manager)
}

func judgeUnmanagedPort(n *node, p port) Check {
	check := found(Fail, "the link is up but stays in state %s: no subnet manager has configured it.", p.state)
	log, text := n.managerLog()
	lastError := ""
	for _, match := range managerError.FindAllString(text, -1) {
		lastError = " The last error in " + log + ` is "` + strings.TrimSpace(match) + `".`
	}
	manager := n.installedManager()
	if vendors, _ := n.localManager(); manager == "opensm" && n.vendorPackages().Has(vendors) {
		manager = "opensmd"
	}
	const elsewhere = "Turn on the switch's manager, or run one on a single node of this fabric: "
	switch {
	case n.managerRuns():
		check.Finding += " opensm runs here, but one instance serves only one port's fabric." + lastError
		check.Remedy = "Read " + log + ". If this port is on another fabric, start a second instance with `--guid " + n.describeGUID(p) + "`."
	case manager != "":
		check.Finding += " " + n.installedManager() + " is installed here, but is not running." + lastError
		check.Remedy = n.startManager(manager) + " If it stops again, read `journalctl -u '" + manager + "*'` and " + log + "."
	case p.isNDR():
		manager, check.Remedy = "mofed-opensm", elsewhere+n.useVendorManager()
	default:
		check.Remedy = elsewhere + "`apt install opensm`."
	}
	if p.isNDR() && n.managerIsUpstream() {
		manager, text, check.Remedy = "mofed-opensm", "", "NDR needs the vendor's manager: "+n.useVendorManager()
	}
	if astray := n.managerGoesAstray(manager, p, text); astray.clause != "" {
		check.Finding += " " + astray.clause
		if n.managerRuns() && (manager != "mofed-opensm" || n.installed(manager)) {
			check.Remedy = "Then `systemctl restart " + manager + "`."
		}
		check.Remedy = astray.remedy + " " + check.Remedy
	}
	if manager != "" && !n.Exists("/sys/class/infiniband_mad") {
		check.Remedy = "opensm needs ib_umad first. " + n.loadAtBoot("ib_umad") + " " + check.Remedy
	}
	return check
}

// startManager restarts too, as Debian's unit stays active after its instances have ended.
func (n *node) startManager(unit string) string {
	start := "`systemctl enable --now " + unit + "`"
	if n.Link("/etc/systemd/system/"+unit+".service") == "/dev/null" {
		start = "`systemctl unmask " + unit + "`, " + start
	}
	if unit == "opensm" {
		start += ", `systemctl restart opensm`"
	}
	return start + "."
}

// judgeVirtualPort checks a virtual function's port. From ConnectX-4 on, it needs a
// GUID and a subnet manager that supports virtual ports.
func judgeVirtualPort(n *node, p port) Check {
	const enable = "Set `virt_enabled 2` in /etc/opensm/opensm.conf"
	check := found(Fail, "this SR-IOV virtual function stays in state %s, with the link up.", p.state)
	if slices.ContainsFunc(n.ports(), port.active) {
		check.Status = Warn
	}
	local := n.managerRuns() || slices.ContainsFunc(n.ports(), port.isManager)
	switch {
	case local && n.managerIsUpstream():
		check.Finding += " Debian's opensm, which manages the fabric from here, does not know virtual ports."
		return check.WithRemedy("%s, and change to the vendor's manager: %s", enable, n.useVendorManager())
	case n.Value("/sys/class/infiniband/"+p.device+"/node_guid") == "0000:0000:0000:0000":
		check.Finding += " It has no GUID."
		return check.WithRemedy("On the host, `ip link set INTERFACE vf N node_guid GUID port_guid GUID state auto`, then bind the function to its driver again.")
	}
	return check.WithRemedy("The manager must know virtual ports, as a switch's and mofed-opensm do. %s there, and on the host `ip link set INTERFACE vf N state auto`.", enable)
}

var managerError = regexp.MustCompile(`\w+: ERR [0-9A-F]{4}:.{0,160}`)

// managerLog returns opensm's newest log, and its end.
func (n *node) managerLog() (name, text string) {
	name = "its log in /var/log"
	var newest time.Time
	for _, file := range n.globAll("var/log/opensm*.log", "var/log/mofed-opensm/*.log") {
		if info, err := n.Stat(file); err == nil && info.ModTime().After(newest) {
			name, text, newest = file, n.Tail(file, 64<<10), info.ModTime()
		}
	}
	return name, text
}
