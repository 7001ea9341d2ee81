package doctor

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"mofedeb/internal/node/doctor/rootfs"
)

// hardware is what sysfs shows. Devices are known by PCI id, never by name.
type hardware struct {
	adapters    []pciDevice // Mellanox network functions
	recovery    []pciDevice // Mellanox cards in flash recovery
	gpus        []pciDevice
	efa         []pciDevice
	slingshot   []string
	devices     []rdmaDevice
	switchSlots []string // of the adapters that lead only to the node's own NVSwitches
	sysfsErr    error    // why the above may be incomplete
}

type pciDevice struct {
	address           string
	dir               string // below the directories of the bridges above it
	vendor, id, class uint64
	driver            string
	virtualFunction   bool
}

// slot is what the functions of one card share.
func (d pciDevice) slot() string { return strings.TrimSuffix(d.address, path.Ext(d.address)) }

type rdmaDevice struct {
	name  string
	pci   pciDevice // zero for a software device
	ports []port
}

type port struct {
	device, dir            string
	firmware, psid         string
	pci                    pciDevice
	number                 int
	state, physical, layer string // without their numbers: ACTIVE, LinkUp, InfiniBand
	rate                   string // "" if the kernel would not say
	lid, managerLID        uint64
	err, lidErr            error
}

func (p port) String() string   { return fmt.Sprintf("%s:%d", p.device, p.number) }
func (p port) active() bool     { return strings.HasPrefix(p.state, "ACTIVE") }
func (p port) infiniBand() bool { return p.layer == "InfiniBand" }
func (p port) roce() bool       { return p.layer == "Ethernet" }
func (p port) linkUp() bool     { return p.physical == "LinkUp" || p.active() }
func (p port) isManager() bool  { return p.lid != 0 && p.lid == p.managerLID }

func readHardware(tree rootfs.Tree) hardware {
	var h hardware
	addresses, pciErr := tree.List("/sys/bus/pci/devices")
	for _, address := range addresses {
		device, err := readPCI(tree, "/sys/bus/pci/devices/"+address)
		if err != nil {
			pciErr = err
		}
		switch {
		case device.inFlashRecovery():
			h.recovery = append(h.recovery, device)
		case device.isAdapter():
			h.adapters = append(h.adapters, device)
		case device.isGPU():
			h.gpus = append(h.gpus, device)
		case device.isEFA():
			h.efa = append(h.efa, device)
		}
	}
	h.switchSlots = findSwitchSlots(tree, h)
	names, rdmaErr := tree.List("/sys/class/infiniband")
	for _, name := range names {
		h.devices = append(h.devices, readRDMADevice(tree, name))
	}
	h.slingshot, _ = tree.List("/sys/class/cxi")
	h.sysfsErr = errors.Join(pciErr, rdmaErr)
	if !tree.Exists("/sys/bus") && !tree.Exists("/sys/class") {
		h.sysfsErr = errors.New("/sys is not mounted")
	}
	return h
}

func readHex(tree rootfs.Tree, file string) (uint64, error) {
	text, err := tree.Text(file)
	if err != nil {
		return 0, err
	}
	value, err := strconv.ParseUint(strings.TrimPrefix(text, "0x"), 16, 64)
	if err != nil {
		return 0, fmt.Errorf("%s holds %q, not a number", file, text)
	}
	return value, nil
}

func readPCI(tree rootfs.Tree, link string) (d pciDevice, err error) {
	if d.dir, err = tree.Real(link); err != nil {
		return d, err
	}
	d.address = path.Base(d.dir)
	if driver := tree.Link(d.dir + "/driver"); driver != "" {
		d.driver = path.Base(driver)
	}
	d.virtualFunction = tree.Link(d.dir+"/physfn") != ""
	d.class, _ = readHex(tree, d.dir+"/class")
	if d.vendor, err = readHex(tree, d.dir+"/vendor"); err == nil {
		d.id, err = readHex(tree, d.dir+"/device")
	}
	return d, err
}

func readRDMADevice(tree rootfs.Tree, name string) rdmaDevice {
	dir := "/sys/class/infiniband/" + name
	device := rdmaDevice{name: name}
	var err error
	if device.pci, err = readPCI(tree, dir+"/device"); err != nil {
		// A sub-function hangs one level below its PCI function.
		if parent, err := readPCI(tree, dir+"/device/.."); err == nil {
			device.pci = parent
		}
	}
	numbers, err := tree.List(dir + "/ports")
	if len(numbers) == 0 {
		if err == nil {
			err = fmt.Errorf("%s/ports is empty", dir)
		}
		device.ports = []port{{device: name, dir: dir, pci: device.pci, number: 1, err: err}}
	}
	for _, number := range numbers {
		p := readPort(tree, dir+"/ports/"+number)
		p.device, p.pci = name, device.pci
		p.firmware, p.psid = tree.Value(dir+"/fw_ver"), tree.Value(dir+"/board_id")
		device.ports = append(device.ports, p)
	}
	return device
}

func readPort(tree rootfs.Tree, dir string) port {
	word := func(text string) string { // "4: ACTIVE"
		_, name, _ := strings.Cut(text, ": ")
		return name
	}
	p := port{dir: dir, physical: word(tree.Value(dir + "/phys_state")), layer: tree.Value(dir + "/link_layer"), rate: tree.Value(dir + "/rate")}
	p.number, _ = strconv.Atoi(path.Base(dir))
	var state string
	state, p.err = tree.Text(dir + "/state")
	if p.state = word(state); p.err == nil && p.state == "" {
		p.err = fmt.Errorf("%s/state holds %q, not a state", dir, state)
	}
	if p.lid, p.lidErr = readHex(tree, dir+"/lid"); p.lidErr == nil {
		p.managerLID, p.lidErr = readHex(tree, dir+"/sm_lid")
	}
	return p
}

// ports returns those that can carry a job's traffic.
func (h hardware) ports() []port { return slices.DeleteFunc(h.allPorts(), h.leadsToNVSwitch) }

func (h hardware) leadsToNVSwitch(p port) bool { return slices.Contains(h.switchSlots, p.pci.slot()) }

func (h hardware) allPorts() []port {
	var ports []port
	for _, device := range h.devices {
		ports = append(ports, device.ports...)
	}
	return ports
}

// hostAdapters leaves out those handed to virtual machines.
func (h hardware) hostAdapters() []pciDevice {
	return slices.DeleteFunc(slices.Clone(h.adapters), pciDevice.passedThrough)
}

func (h hardware) hasVerbsDevice() bool { return len(h.devices)+len(h.hostAdapters()) > 0 }

func (h hardware) hasFabric() bool { return h.hasVerbsDevice() || h.pluginFabric() != "" }

// pluginFabric names the node's fabric if NCCL reaches it only through libfabric.
func (h hardware) pluginFabric() string {
	switch {
	case len(h.slingshot) > 0:
		return "Slingshot"
	case len(h.efa) > 0 || slices.ContainsFunc(h.devices, func(d rdmaDevice) bool { return d.pci.isEFA() }):
		return "EFA"
	}
	return ""
}

// vendorDriverFits reports whether MOFED supports any of the node's adapters.
func (h hardware) vendorDriverFits() bool {
	return slices.ContainsFunc(h.hostAdapters(), func(d pciDevice) bool { return !d.model().dropped }) && h.pluginFabric() == ""
}
