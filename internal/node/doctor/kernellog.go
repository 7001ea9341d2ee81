package doctor

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"mofedeb/internal/node/doctor/klog"
)

func (n *node) readKernelLog() []klog.Line {
	return klog.Read(n.Tree, klog.ReadBoot(n.Tree, n.kernel, n.now), func() string {
		output, _ := n.run(context.Background(), "journalctl", "--dmesg", "--quiet", "--no-pager", "--output=short-monotonic", "--lines=20000")
		return output
	})
}

// lastLogged returns this boot's last message that matches, or "".
func (n *node) lastLogged(pattern *regexp.Regexp) string {
	for _, line := range slices.Backward(n.kernelLog()) {
		if pattern.MatchString(line.Text) {
			return line.Text
		}
	}
	return ""
}

// A symptom is a kind of message in which a driver reports a fault of its card.
type symptom struct {
	signs, ends     *regexp.Regexp // ends is a later message that shows the fault to be over
	status          Status
	meaning, remedy string
}

const (
	powerCycle    = "Power the node off and on. If it happens again, update the card's firmware, and reseat or replace the card."
	hostsFirmware = "The card and its firmware are the host's: have the host's operator look, or move the virtual machine to another."
)

// symptoms follows the sources of mlx5_core, mlx4_core, the PCI core and NVIDIA's GPU driver. The first that matches a line takes it.
var symptoms = func() []symptom {
	re := func(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?i)` + pattern) }
	const (
		restarted = `health recovery succeeded|firmware version: \d|mlx4_restart_one was ended, ret=0`
		never     = `^$`
		replugged = `Cable (un)?plugged`
		recovered = restarted + `|device recovery successful|mlx5_pci_resume.*(err = 0|recovered)`
	)
	return []symptom{
		{re(`powered down due to|Power budget exceeded`), re(replugged), Warn,
			"the card switched a port off for lack of power", "Move it to a slot that gives more, plug in its extra power cable, or use a cable that draws less."},
		{re(`insufficient power on the PCIe slot`), re(`advertised sufficient power`), Info,
			"its slot offers less power than the card asks for", "If a port stays down or slow, move the card to a slot that gives 75 W, or plug in its extra power cable."},
		{re(`module.*high temp`), re(replugged), Warn,
			"the card switched its cable's module off for heat", "Give the card more air, and reseat the cable once it is cool."},
		{re(`high temp|over.?(heat|temp)|thermal (threshold|shutdown)`), re(never), Warn,
			"the card overheated", "Give it more air: it is made for a server's fans."},
		{re(`Cable error|(bad|unsupported) cable`), re(replugged), Warn,
			"the card refused its cable", "Reseat the cable, or replace it with one that the card supports."},
		{re(`fallen off the bus|PCI slot is unavailable|PCI reads still not working|device inaccessible|PCI channel offline|device recovery failed`), re(recovered), Fail,
			"the card stopped answering on the PCIe bus", powerCycle},
		{re(`Fatal error \d+ detected|health recovery failed|Driver is in error state|Cold reset is required|Firmware over \d+ MS|Firmware is not responsive|All CMD slots are stalled|` +
			`Internal error detected|device is going to be reset|go bit not cleared`), re(restarted), Fail,
			"the card's firmware stopped answering", powerCycle},
		{re(`health compromised|Health issue observed.*severity\([0-3]\)|\bsynd 0x[1-9a-f]\w*: |timeout\. Will cause a leak|No done completion|on out of queue timeout|timed out while waiting for a slot`), re(restarted), Warn,
			"the card's firmware stalled or reported an error", "Update the firmware. If jobs hang on this card, power the node off and on."},
		{re(`PCIe Bus Error: severity=Uncorrect|mlx[45]_pci_err_detected`), re(recovered), Warn,
			"the PCIe link had an error that it could not correct", "Reseat the card, and its riser if it has one."},
		{re(`Missing registers BAR|Missing (DCS|UAR), aborting|can't enable device: BAR`), re(restarted), Fail,
			"the card was given no address space", "Turn on Above 4G Decoding in the machine's firmware setup, or boot with pci=realloc."},
		{re(`RmInitAdapter failed`), re(never), Warn,
			"the driver could not start this GPU", "See whether `nvidia-smi` lists it. If not, power the node off and on."},
	}
}()

var (
	// The GPU driver leaves out the function.
	loggedAddress = regexp.MustCompile(`\b([0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2})(\.[0-7])?\b`)
	cardsDriver   = regexp.MustCompile(`^(mlx[45]_|NVRM: )`)
	// The drivers log this for each physical function that they take.
	cardProbed = regexp.MustCompile(`^mlx[45]_core .* available PCIe bandwidth`)
	// A warning's first line names the module or function in which it arose.
	driverTrouble = regexp.MustCompile(`^(WARNING: CPU|RIP: |BUG: ).*(mlx|devlink|auxiliary|\bib_)`)
)

// A loggedFault is the last line of one symptom of one card.
type loggedFault struct {
	symptom
	klog.Line
	address string
	over    bool
}

func (n *node) readLoggedFaults() []loggedFault {
	var faults []loggedFault
	for _, line := range n.kernelLog() {
		match := loggedAddress.FindStringSubmatch(line.Text)
		if match == nil {
			continue
		}
		address := match[1] + cmp.Or(match[2], ".0")
		if !cardsDriver.MatchString(line.Text) && !n.isCard(address) {
			continue
		}
		for i, f := range faults {
			faults[i].over = f.over || f.address == address && f.ends.MatchString(line.Text)
		}
		if i := slices.IndexFunc(symptoms, func(s symptom) bool { return s.signs.MatchString(line.Text) }); i >= 0 {
			faults = slices.DeleteFunc(faults, func(f loggedFault) bool { return f.address == address && f.signs == symptoms[i].signs })
			faults = append(faults, loggedFault{symptom: symptoms[i], Line: line, address: address})
		}
	}
	return faults
}

func (n *node) isCard(address string) bool {
	at := func(d pciDevice) bool { return d.address == address }
	return slices.ContainsFunc(n.adapters, at) || slices.ContainsFunc(n.gpus, at)
}

// portsAt returns the ports of one PCI function.
func (n *node) portsAt(address string) []port {
	return slices.DeleteFunc(n.allPorts(), func(p port) bool { return p.pci.address != address })
}

// standingFault returns the fault that explains why a card does not work, if the log has one.
func (n *node) standingFault(address string) (loggedFault, bool) {
	for _, f := range slices.Backward(n.loggedFaults()) {
		if f.address == address && !f.over && f.status != Info {
			return f, true
		}
	}
	return loggedFault{}, false
}

func (f loggedFault) cure(n *node) string {
	if n.inVirtualMachine() {
		return hostsFirmware
	}
	return f.remedy
}

func checkKernelLog(_ context.Context, n *node) []Check {
	if len(n.kernelLog()) == 0 && n.Live() && len(n.hostAdapters()) > 0 {
		return []Check{found(Info, "The kernel's log, which tells of a card's heat, power and firmware, can be read only by root and the group adm.")}
	}
	var checks []Check
	for _, f := range n.loggedFaults() {
		// A virtual function complains when it is taken away on purpose.
		function, err := readPCI(n.Tree, "/sys/bus/pci/devices/"+f.address)
		if function.passedThrough() || err != nil && (n.inVirtualMachine() || !strings.HasSuffix(f.address, ".0")) {
			continue
		}
		ports := n.portsAt(f.address)
		works := slices.ContainsFunc(ports, port.active) || function.isGPU() && f.status != Fail
		check := found(f.status, "%s%s.", f.meaning, quoted(f.Text)).WithRemedy("%s", f.cure(n))
		switch {
		case f.over:
			check = found(Info, "earlier in this boot %s%s. That is over.", f.meaning, quoted(f.Text))
		case f.status != Info && works && f.Age > 24*time.Hour:
			check = found(Info, "%.0f hours ago %s%s. It has not since.", f.Age.Hours(), f.meaning, quoted(f.Text)).WithRemedy("%s", f.cure(n))
		}
		checks = append(checks, check.About(strings.Join(append(portNames(ports), "at "+f.address), " ")))
	}
	return append(checks, vanishedCards(n)...)
}

// vanishedCards finds those that the driver took during this boot. A virtual machine's may be taken away on purpose.
func vanishedCards(n *node) []Check {
	if n.inVirtualMachine() || n.sysfsErr != nil {
		return nil
	}
	var checks []Check
	for _, line := range n.kernelLog() {
		if address := loggedAddress.FindString(line.Text); cardProbed.MatchString(line.Text) && !n.Exists("/sys/bus/pci/devices/"+address) {
			checks = append(checks, found(Fail, "the driver took this adapter during this boot, and it is no longer on the PCIe bus.").WithRemedy(powerCycle).About(address))
		}
	}
	return checks
}
