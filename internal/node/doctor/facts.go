package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mofedeb/internal/debian/system"
)

// A Kind is what a Fact describes.
type Kind string

// A report has one node, one stack, and an adapter for each port.
const (
	Node    Kind = "node"
	Stack   Kind = "stack"
	Adapter Kind = "adapter"
	GPU     Kind = "gpu"
)

// Format is the version of a report's facts.
const Format = "1"

// A Fact describes one part of a node. Like a Check, it has only string fields, so programs can read a report as lists of string maps.
type Fact struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name,omitempty"` // the host, or device:port

	Format string `json:"format,omitempty"`
	System string `json:"system,omitempty"`
	Kernel string `json:"kernel,omitempty"`

	Model     string `json:"model,omitempty"`
	Driver    string `json:"driver,omitempty"`
	Library   string `json:"library,omitempty"` // the package of libibverbs
	Firmware  string `json:"firmware,omitempty"`
	PSID      string `json:"psid,omitempty"`
	Slot      string `json:"slot,omitempty"` // the PCI address
	PCIe      string `json:"pcie,omitempty"`
	Layer     string `json:"layer,omitempty"`
	State     string `json:"state,omitempty"`
	Rate      string `json:"rate,omitempty"` // only of an active port
	MTU       string `json:"mtu,omitempty"`
	GPUDirect string `json:"gpudirect,omitempty"`
}

func (n *node) facts() []Fact {
	release := system.ParseOSRelease(n.Value("/etc/os-release"))
	facts := []Fact{{
		Kind: Node, Format: Format, Name: cmp.Or(n.Value("/proc/sys/kernel/hostname"), n.Value("/etc/hostname")),
		System: strings.TrimSpace(release["ID"] + " " + release["VERSION_ID"]), Kernel: n.kernel,
	}}
	for _, p := range n.allPorts() {
		fact := n.adapterFact(p.pci)
		fact.Name, fact.Firmware, fact.PSID, fact.Layer, fact.State = p.String(), p.firmware, p.psid, p.layer, p.state
		if mtu, _ := n.roceMTU(p); p.active() && mtu > 0 {
			fact.MTU = strconv.Itoa(mtu)
		}
		if p.active() {
			fact.Rate = p.rate
		}
		facts = append(facts, fact)
	}
	for _, adapter := range n.adapters {
		if !slices.ContainsFunc(n.devices, func(d rdmaDevice) bool { return d.pci.address == adapter.address }) {
			facts = append(facts, n.adapterFact(adapter))
		}
	}
	facts = append(facts, Fact{Kind: Stack, Driver: n.driverName(), Library: n.verbsPackages()})
	for _, g := range n.listGPUs() {
		facts = append(facts, Fact{Kind: GPU, Slot: g.address, Model: g.model, Driver: g.driver, PCIe: n.gpuLanes(g), GPUDirect: n.describeRoute(g)})
	}
	return facts
}

// gpuLanes leaves out the link's speed, which falls while a GPU is idle.
func (n *node) gpuLanes(g gpu) string {
	if width := leadingNumber(n.Value("/sys/bus/pci/devices/" + g.address + "/current_link_width")); width > 0 {
		return fmt.Sprintf("x%g", width)
	}
	return ""
}

func (n *node) adapterFact(d pciDevice) Fact {
	if d.dir == "" || d.vendor == 0 {
		return Fact{Kind: Adapter, Model: "software device"}
	}
	fact := Fact{Kind: Adapter, Model: d.model().name, Slot: d.address, Driver: d.driver}
	if speed, width := leadingNumber(n.Value(d.dir+"/current_link_speed")), leadingNumber(n.Value(d.dir+"/current_link_width")); speed > 0 && width > 0 {
		fact.PCIe = fmt.Sprintf("%g GT/s x%g", speed, width)
	}
	return fact
}

func (n *node) verbsPackages() string {
	status, _ := n.packages()
	var found []string
	for _, name := range []string{"libibverbs1", "mofed-libibverbs1"} {
		if p, ok := status.Find(name); ok {
			found = append(found, name+" "+p.Version)
		}
	}
	return strings.Join(found, ", ")
}

// describe leaves out what tells like devices apart.
func (f Fact) describe() string {
	labelled := func(label, value string) string {
		if value == "" {
			return ""
		}
		return label + value
	}
	link := strings.TrimSpace(f.Layer + " " + cmp.Or(f.Rate, strings.ToLower(f.State)))
	parts := map[Kind][]string{
		Node:    {f.System, labelled("kernel ", f.Kernel)},
		Stack:   {f.Driver, f.Library},
		Adapter: {f.Model, labelled("firmware ", f.Firmware), labelled("PSID ", f.PSID), cmp.Or(link, "no RDMA device"), labelled("MTU ", f.MTU), labelled("PCIe ", f.PCIe)},
		GPU:     {f.Model, labelled("driver ", f.Driver), labelled("GPUDirect: ", f.GPUDirect)},
	}[f.Kind]
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// renderFacts gives like devices one entry, unless verbose is set.
func renderFacts(facts []Fact, verbose bool) string {
	var groups [][]Fact
	for _, f := range facts {
		if i := slices.IndexFunc(groups, func(g []Fact) bool { return g[0].Kind == f.Kind && g[0].describe() == f.describe() }); i >= 0 && !verbose {
			groups[i] = append(groups[i], f)
		} else if f.describe() != "" {
			groups = append(groups, []Fact{f})
		}
	}
	var out strings.Builder
	for _, group := range groups {
		var names []string
		for _, f := range group {
			if f.Name != "" && f.Slot != "" && len(group) <= 2 {
				f.Name += " at " + f.Slot
			}
			names = append(names, cmp.Or(f.Name, f.Slot))
		}
		text := group[0].describe()
		if len(group) > 2 {
			text = fmt.Sprintf("%d x %s", len(group), text)
		}
		if names[0] != "" {
			text = listFirst(names) + ": " + text
		}
		Wrap(&out, string(group[0].Kind), text)
	}
	return out.String()
}
