package doctor

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A gpu is a GPU that is bound to the driver, or is on the PCI bus without it.
type gpu struct{ address, model, driver string }

var (
	gpuDriverVersion = regexp.MustCompile(`\b\d{3}\.\d+(\.\d+)?`)
	consumerModel    = regexp.MustCompile(`(?i)GeForce|TITAN|\bGB10\b`)
)

func (n *node) hasGPU() bool { return len(n.gpus) > 0 || n.hasGPUDriver() }

func (n *node) hasGPUDriver() bool {
	return n.loaded("nvidia") || n.Exists("/proc/driver/nvidia/version")
}

// gpuDriver returns the loaded driver's version, and whether it is the open kernel module.
func (n *node) gpuDriver() (version string, open bool) {
	line := field(n.Value("/proc/driver/nvidia/version"), "NVRM version:")
	return cmp.Or(gpuDriverVersion.FindString(line), n.Value("/sys/module/nvidia/version")), strings.Contains(line, "Open Kernel Module")
}

func (n *node) listGPUs() []gpu {
	version, open := n.gpuDriver()
	driver := "nvidia " + version + map[bool]string{true: " (open)", false: " (proprietary)"}[open]
	var all []gpu
	for _, file := range n.Glob("/proc/driver/nvidia/gpus", "*/information") {
		all = append(all, gpu{path.Base(path.Dir(file)), field(n.Value(file), "Model:"), driver})
	}
	for _, device := range n.gpus {
		if !slices.ContainsFunc(all, func(g gpu) bool { return g.address == device.address }) {
			g := gpu{device.address, fmt.Sprintf("NVIDIA device %04x", device.id), cmp.Or(device.driver, "none")}
			if g.driver == "nvidia" {
				g.driver = driver
			}
			all = append(all, g)
		}
	}
	if len(all) == 0 && n.hasGPUDriver() { // a sandbox may show no more than the driver
		return []gpu{{model: "NVIDIA", driver: driver}}
	}
	return all
}

func (g gpu) isConsumer() bool { return consumerModel.MatchString(g.model) }

// consumerGPU returns a model if the node has only GPUs without GPUDirect RDMA.
func (n *node) consumerGPU() string {
	all := n.listGPUs()
	if len(all) == 0 || slices.ContainsFunc(all, func(g gpu) bool { return !g.isConsumer() }) {
		return ""
	}
	return all[0].model
}

// A route is how an adapter reaches GPU memory.
type route struct {
	peermem  string // the loaded module and its version
	obstacle string // what rules dma-buf out
}

func (r route) works() bool { return r.peermem != "" || r.obstacle == "" }

func (n *node) findGPURoute() route {
	r := route{obstacle: n.dmabufObstacle()}
	for _, name := range []string{"nv_peer_mem", "nvidia_peermem"} {
		if n.loaded(name) {
			r.peermem = strings.TrimSpace(name + " " + n.Value("/sys/module/"+name+"/version"))
		}
	}
	return r
}

func (n *node) describeRoute(g gpu) string {
	r := n.gpuRoute()
	switch {
	case g.isConsumer():
		return "none on a consumer GPU"
	case !strings.HasPrefix(g.driver, "nvidia "):
		return "none without NVIDIA's driver"
	case n.pluginFabric() != "":
		return "through the driver of " + n.pluginFabric()
	case !n.hasFabric() && r.obstacle == "":
		return "none without an adapter; with one, dma-buf needs no vendor kernel driver"
	case !n.hasFabric():
		return "none without an adapter"
	case r.obstacle == "" && r.peermem != "":
		return "dma-buf, which needs no vendor kernel driver, or peermem"
	case r.obstacle == "":
		return "dma-buf, which needs no vendor kernel driver"
	case r.peermem != "":
		return "peermem"
	}
	return "none"
}
