package doctor

import (
	"context"
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// leadingNumber reads "16.0 GT/s PCIe" and "56 Gb/sec (4X FDR)"; it is 0 for "Unknown".
func leadingNumber(text string) float64 {
	first, _, _ := strings.Cut(text, " ")
	number, _ := strconv.ParseFloat(first, 64)
	return number
}

// payloadRate takes 8b/10b coding off the rates that include it, in Gb/s.
func (p port) payloadRate() float64 {
	coded := !strings.Contains(p.rate, "DR") || slices.ContainsFunc([]string{"SDR", "DDR", "QDR"}, func(s string) bool { return strings.Contains(p.rate, s) })
	if p.infiniBand() && coded {
		return leadingNumber(p.rate) * 0.8
	}
	return leadingNumber(p.rate)
}

// busBandwidth takes the line coding off a PCIe link, and gives Gb/s.
func busBandwidth(speed, width float64) float64 {
	if speed < 8 {
		return speed * width * 0.8
	}
	return speed * width * 128 / 130
}

func checkBusBandwidth(_ context.Context, n *node) []Check {
	var checks []Check
	for _, p := range n.ports() {
		if p.active() && p.pci.isAdapter() && !p.pci.isVirtual() && p.rate != "" {
			checks = append(checks, judgeBusBandwidth(n, p).About(p.String()))
		}
	}
	return checks
}

func judgeBusBandwidth(n *node, p port) Check {
	read := func(name string) float64 { return leadingNumber(n.Value(p.pci.dir + "/" + name)) }
	speed, width := read("current_link_speed"), read("current_link_width")
	if speed == 0 || width == 0 {
		return found(Unknown, "the PCIe link's speed and width cannot be read.")
	}
	bandwidth := busBandwidth(speed, width)
	if bandwidth >= p.payloadRate() {
		return found(OK, "PCIe at %g GT/s x%g keeps up with the port.", speed, width)
	}
	if links := n.busLinks(p); links*bandwidth >= p.payloadRate() {
		return found(Info, "PCIe at %g GT/s x%g is one of this Socket Direct card's %g links. Jobs need them all for the port's full rate.", speed, width, links)
	}
	check := found(Warn, "PCIe at %g GT/s x%g carries %.0f Gb/s, less than the port's %s.", speed, width, bandwidth, p.rate)
	if maxSpeed, maxWidth := read("max_link_speed"), read("max_link_width"); maxSpeed*maxWidth > speed*width {
		return check.WithRemedy("The card can do %g GT/s x%g: move it to such a slot, or reseat it.", maxSpeed, maxWidth)
	}
	return check.WithRemedy("This is the card's own limit. If it is a Socket Direct card, see that its second connector is plugged in.")
}

// busLinks counts the PCIe links through which a card reaches the host. Its devices share one system image GUID.
func (n *node) busLinks(p port) float64 {
	image := func(p port) string {
		return strings.Trim(n.Value("/sys/class/infiniband/"+p.device+"/sys_image_guid"), "0:")
	}
	slots := map[string]bool{p.pci.slot(): true}
	for _, other := range n.siblings(p) {
		if image(p) != "" && image(other) == image(p) && other.active() && !other.pci.isVirtual() {
			slots[other.pci.slot()] = true
		}
	}
	return float64(len(slots))
}

// checkACS looks for PCIe switch ports whose ACS settings route GPU traffic through the CPU.
func checkACS(_ context.Context, n *node) []Check {
	const redirect = 0x4 | 0x8 // requests, completions
	var bridges []string
	for _, gpu := range n.gpus {
		for _, adapter := range n.hostAdapters() {
			bridges = append(bridges, switchPortsBetween(gpu.dir, adapter.dir)...)
		}
	}
	slices.Sort(bridges)
	var checks []Check
	for _, bridge := range slices.Compact(bridges) {
		config, _ := n.Read(bridge + "/config")
		var check Check
		switch {
		case len(config) < 256: // users get the first 64 bytes
			check = found(Unknown, "only root can read whether ACS is on between GPU and adapter.")
		case acsControl(config)&redirect == 0:
			check = found(OK, "ACS does not redirect traffic between GPU and adapter.")
		case n.inVirtualMachine():
			check = found(Info, "ACS redirects traffic between GPU and adapter; in a virtual machine it must stay on.")
		default:
			check = found(Warn, "ACS redirects traffic between GPU and adapter through the CPU, which slows or hangs GPUDirect.").
				WithRemedy("Turn ACS off in the firmware setup or, until the next boot, with `setpci -s ADDRESS ECAP_ACS+6.w=0`.")
		}
		checks = append(checks, check.About(path.Base(bridge)))
	}
	return checks
}

// switchPortsBetween returns the bridges below the switch that two devices
// share, given their directories: /sys/devices/pci0000:00/ROOTPORT/SWITCH/PORT/DEVICE.
func switchPortsBetween(a, b string) []string {
	shared := path.Dir(a)
	for len(shared) > 1 && !strings.HasPrefix(b, shared+"/") {
		shared = path.Dir(shared)
	}
	if strings.Count(path.Base(shared), ":") != 2 { // only the root complex
		return nil
	}
	var ports []string
	for _, device := range []string{a, b} {
		for dir := path.Dir(device); dir != shared; dir = path.Dir(dir) {
			ports = append(ports, dir)
		}
	}
	return ports
}

// acsControl walks the extended capabilities of a PCI configuration space.
func acsControl(config []byte) uint16 {
	const first, acs = 0x100, 0x0d
	// The bound ends a list that loops.
	for offset, steps := first, 0; offset >= first && offset+8 <= len(config) && steps < 1024; steps++ {
		header := binary.LittleEndian.Uint32(config[offset:])
		if header&0xffff == acs {
			return binary.LittleEndian.Uint16(config[offset+6:])
		}
		offset = int(header>>20) &^ 3
	}
	return 0
}

// checkIOMMU reads each group's mode, since the kernel command line misses defaults.
func checkIOMMU(_ context.Context, n *node) []Check {
	x86 := strings.Contains(n.Value("/proc/cpuinfo"), "vendor_id")
	if len(n.gpus) == 0 || !x86 || n.inVirtualMachine() {
		return nil
	}
	var checks []Check
	for _, adapter := range n.hostAdapters() {
		check := found(OK, "the IOMMU does not translate its traffic.")
		if n.Exists(adapter.dir + "/iommu_group") {
			if mode, err := n.Text(adapter.dir + "/iommu_group/type"); err != nil {
				check = unreadable(fmt.Errorf("the IOMMU's mode is shown from Linux 5.11: %w", err))
			} else if strings.HasPrefix(mode, "DMA") {
				check = found(Warn, "the IOMMU translates its traffic (%s), which slows or breaks GPUDirect.", mode).
					WithRemedy("%s", n.passThroughIOMMU())
			}
		}
		checks = append(checks, check.About(adapter.address))
	}
	return checks
}

func (n *node) passThroughIOMMU() string {
	switch {
	case slices.Contains(strings.Fields(n.Value("/proc/cmdline")), "iommu=pt"):
		return "The kernel overrides iommu=pt, as it does for memory encryption and iommu.passthrough=0. Turn that off, or the IOMMU, and reboot."
	case strings.Contains(strings.Join(uncommented(n.Value("/etc/default/grub")), " "), "iommu=pt"):
		return "/etc/default/grub has iommu=pt, but this boot has not: run `update-grub`, and reboot."
	case n.Exists("/etc/default/grub"):
		return "Add iommu=pt to GRUB_CMDLINE_LINUX in /etc/default/grub, run `update-grub`, and reboot."
	}
	return "Add iommu=pt to the kernel's command line, and reboot."
}
