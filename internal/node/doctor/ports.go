package doctor

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A Device is the place of an adapter or a GPU in its machine.
type Device struct {
	Address string `json:"address"` // on the PCI bus; "" for a software device
	Dir     string `json:"dir"`     // in sysfs, below the directories of the bridges above it
	NUMA    int    `json:"numa"`    // -1 if unknown
	CPUs    string `json:"cpus"`    // those of its NUMA node, such as 0-15,32-47
}

// A Port is what a test of traffic has to know of an InfiniBand or RoCE port.
type Port struct {
	Device
	Adapter  string            `json:"adapter"`
	Number   int               `json:"number"`
	Active   bool              `json:"active"`
	Network  string            `json:"network"` // ports that differ in this cannot reach each other
	Rate     float64           `json:"rate"`    // of payload, in Gb/s; 0 if the port has no true rate
	PCIe     float64           `json:"pcie"`    // likewise; 0 if unknown
	Counters map[string]uint64 `json:"counters"`
}

// Name returns the port as doctor's findings name it.
func (p Port) Name() string { return p.Adapter + ":" + strconv.Itoa(p.Number) }

// Ports returns the ports of the node at root, which is "" for the running system.
func Ports(root string) ([]Port, error) {
	n, err := newNode(root, nil)
	if err != nil {
		return nil, err
	}
	var ports []Port
	for _, p := range n.ports() {
		if p.infiniBand() || p.roce() {
			ports = append(ports, n.exportPort(p))
		}
	}
	return ports, nil
}

func (n *node) exportPort(p port) Port {
	out := Port{Device: Device{NUMA: -1}, Adapter: p.device, Number: p.number, Active: p.active(), Network: p.layer, Counters: map[string]uint64{}}
	const prefixLength = len("fe80:0000:0000:0000")
	if gid := n.Value(p.dir + "/gids/0"); p.infiniBand() && len(gid) > prefixLength && !strings.HasPrefix(gid, "fe80:0000:0000:0000") {
		out.Network += " " + gid[:prefixLength]
	}
	// Older kernels hang soft-RoCE and soft-iWARP below the PCI device of their network interface.
	software := p.roce() && (p.pci.vendor == 0 || n.Exists("/sys/class/infiniband/"+p.device+"/parent") || strings.HasPrefix(p.device, "rxe") || strings.HasPrefix(p.device, "siw"))
	if !software {
		out.Rate = p.payloadRate()
	}
	if !software && p.pci.dir != "" {
		out.Device = n.exportDevice(p.pci)
		const payload = 256.0 / (256 + 24) // of a usual packet on the bus
		out.PCIe = payload * busBandwidth(leadingNumber(n.Value(p.pci.dir+"/current_link_speed")), leadingNumber(n.Value(p.pci.dir+"/current_link_width")))
	}
	files := []string{"counters/port_xmit_discards", "hw_counters/retry_exceeded_err", "hw_counters/completer_retry_err"}
	for _, c := range errorCounters {
		files = append(files, c.file)
	}
	for _, file := range files {
		if value := n.counter(p, file); value > 0 {
			out.Counters[path.Base(file)] = value
		}
	}
	return out
}

// CountsLinkErrors reports whether a counter speaks of the port's own link, and not of its peers or the fabric.
func CountsLinkErrors(counter string) bool {
	return slices.ContainsFunc(errorCounters, func(c errorCounter) bool { return c.worst == Warn && path.Base(c.file) == counter })
}

func (n *node) exportDevice(d pciDevice) Device {
	numa, err := strconv.Atoi(n.Value(d.dir + "/numa_node"))
	if err != nil {
		numa = -1
	}
	return Device{d.address, d.dir, numa, cmp.Or(n.Value("/sys/devices/system/node/node"+strconv.Itoa(numa)+"/cpulist"), n.Value(d.dir+"/local_cpulist"))}
}

// GPUDirect says how a node's adapters reach the memory of its GPUs.
type GPUDirect struct {
	GPUs     []Device // those that NVIDIA's driver holds
	Peermem  bool     // the module is loaded
	NoDMABuf string   // what rules dma-buf out; "" if nothing does
}

// FindGPUDirect reads the node at root, for a job with the environment env.
func FindGPUDirect(root string, env []string) (GPUDirect, error) {
	n, err := newNode(root, env)
	if err != nil {
		return GPUDirect{}, err
	}
	direct := GPUDirect{Peermem: n.gpuRoute().peermem != "", NoDMABuf: n.gpuRoute().obstacle}
	for _, g := range n.gpus {
		if g.driver == "nvidia" || g.driver == "" && n.hasGPUDriver() {
			direct.GPUs = append(direct.GPUs, n.exportDevice(g))
		}
	}
	return direct, nil
}
