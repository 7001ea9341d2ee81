package doctor

import (
	"context"
	"slices"
	"strings"
)

// Needs are the facts from which an installer chooses a node's packages, and says what is left to do.
type Needs struct {
	Kernel  string
	Headers bool // those of Kernel are installed
	GPU     bool
	// Peermem is set if only nvidia-peermem can reach the GPUs' memory. Why gives the reason, either way.
	Peermem bool
	Why     string
	// Losses name what works now, and would not under the vendor's driver.
	Losses    []string
	Unmanaged []string // ports whose link is up, with no subnet manager
	Reboot    bool     // the driver in memory is not the one on disk
	Enrol     string   // the certificate that Secure Boot has yet to accept
}

// FindNeeds reads the node at root, which is "" for the running system.
func FindNeeds(ctx context.Context, root string) (Needs, error) {
	n, err := newNode(root, []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"})
	if err != nil {
		return Needs{}, err
	}
	needs := Needs{
		Kernel: n.kernel, Headers: n.Exists("/lib/modules/" + n.kernel + "/build"), GPU: n.hasGPU(),
		Reboot: n.modules() != nil && n.hasVerbsDevice() && n.vendorDriverLoaded() != n.vendorDriverInstalled(),
	}
	needs.Peermem, needs.Why = n.needsPeermem()
	if !n.vendorDriverLoaded() {
		needs.Losses = n.lossesUnderVendorDriver()
	}
	for _, p := range n.ports() {
		if p.infiniBand() && p.linkUp() && p.err == nil && !p.active() && !p.pci.isVirtual() {
			needs.Unmanaged = append(needs.Unmanaged, p.String())
		}
	}
	if enforcer, _ := n.signaturesEnforced(); enforcer != "" && n.Exists(dkmsCertificate) {
		if enrolled, _ := n.dkmsKeyEnrolled(ctx); !enrolled {
			needs.Enrol = dkmsCertificate
		}
	}
	return needs, nil
}

func (n *node) needsPeermem() (needed bool, why string) {
	switch r := n.gpuRoute(); {
	case !n.hasGPU():
		return false, "there is no GPU, and user space runs on Debian's driver"
	case n.inContainer():
		return false, "a container runs on its host's driver"
	case n.consumerGPU() != "":
		return false, n.consumerGPU() + " has no GPUDirect RDMA with any driver"
	case !n.vendorDriverFits():
		return false, "there is no adapter that it supports"
	case !n.hasGPUDriver():
		return false, "NVIDIA's GPU driver is not loaded, so whether dma-buf serves the GPU cannot be told; load it, and install again"
	case r.obstacle == "" || strings.HasPrefix(r.obstacle, "NCCL_"): // a setting is cheaper to change than a driver
		return false, "dma-buf serves the GPU on Debian's driver"
	case r.peermem != "" && !n.vendorDriverLoaded():
		return false, r.peermem + " is loaded without it"
	default:
		return true, "dma-buf cannot serve the GPU (" + r.obstacle + ")"
	}
}

func (n *node) lossesUnderVendorDriver() (losses []string) {
	for _, adapter := range n.hostAdapters() {
		if adapter.model().dropped {
			losses = append(losses, "the "+adapter.model().name+" at "+adapter.address)
		}
	}
	for _, device := range n.devices {
		if device.pci.vendor != vendorMellanox {
			losses = append(losses, "the RDMA device "+device.name)
		}
	}
	var modules []string
	for _, c := range consumers() {
		if file := c.user(n); file != "" {
			losses = append(losses, c.module+", which "+file+" needs")
			modules = append(modules, strings.ReplaceAll(c.module, "-", "_"))
		}
	}
	// rdma-core loads several of these on every node, so only one that something holds is in use.
	holders, _ := n.List("/sys/module/ib_core/holders")
	for _, name := range holders {
		users, _ := n.List("/sys/module/" + name + "/holders")
		if !inVendorDriver(name) && !slices.Contains(modules, name) && len(users) == 0 && leadingNumber(n.Value("/sys/module/"+name+"/refcnt")) > 0 {
			losses = append(losses, name+", which is in use")
		}
	}
	return losses
}

// inVendorDriver reports whether the vendor's driver has a module of its own in place of this user of ib_core.
func inVendorDriver(module string) bool {
	return slices.Contains([]string{"ib_cm", "ib_ipoib", "ib_umad", "ib_uverbs", "iw_cm", "mlx5_ib", "rdma_cm", "rdma_ucm"}, module)
}
