package doctor

import (
	"context"
	"strings"

	"mofedeb/internal/node/doctor/kmod"
)

const (
	peerSymbol     = "ib_register_peer_memory_client"
	installPeermem = "`apt install mofed-kernel-dkms mofed-peermem`, then reboot."
)

// peermemModules copes with Debian's names: nvidia-current-peermem and the like.
func (n *node) peermemModules() []string {
	return n.modules().Matching("nvidia*peermem")
}

func (n *node) rebuildPeermem() string {
	remedy := "`apt install mofed-peermem` rebuilds it, as `mofed-peermem sync` does from then on."
	if n.installed("mofed-peermem") {
		remedy = "`mofed-peermem sync` rebuilds it."
	}
	if n.vendorDriverInstalled() && n.core().headers == "" {
		remedy = "MOFED's headers for " + n.kernel + " are not in /usr/src/ofa_kernel: install the driver's package again. Then " + remedy
	}
	return n.withHeaders(remedy)
}

// judgeLoadedPeermem doubts a loaded module only on a kernel that did not check it.
func judgeLoadedPeermem(n *node) []Check {
	module, _ := n.readPeermem()
	if module == nil || len(module.CRCs) > 0 || !module.Imports[peerSymbol] {
		return nil
	}
	switch fit := n.judgeFit(module); {
	case fit.fault != "":
		return []Check{found(Warn, "%s %s. It can crash the node.", module.Path, fit.fault).WithRemedy("%s Then reboot.", n.rebuildPeermem())}
	case fit.unchecked != "":
		return []Check{found(Unknown, "%s is loaded, but %s.", module.Path, fit.unchecked).WithRemedy("%s", n.rebuildPeermem())}
	}
	return nil
}

// checkPeermem asks whether the adapter can reach GPU memory, by either route.
func checkPeermem(_ context.Context, n *node) []Check {
	const noVendorDriver = "GPUDirect likely needs no vendor kernel driver here: the open GPU driver, the kernel and libibverbs support dma-buf, which NCCL uses from 2.13 and UCX from 1.14."
	r := n.gpuRoute()
	if n.loaded("nvidia_peermem") {
		if doubts := judgeLoadedPeermem(n); doubts != nil {
			return doubts
		}
	}
	switch model := n.consumerGPU(); {
	case model != "" && n.hasFabric():
		return []Check{found(Info, "%s is a consumer GPU, which has no GPUDirect RDMA with any driver. MOFED is not the cure; RDMA still works through host memory.", model)}
	case r.peermem != "" && r.obstacle == "":
		return []Check{found(OK, "%s %s is loaded as well.", noVendorDriver, r.peermem)}
	case r.peermem != "":
		return []Check{found(OK, "%s is loaded.", r.peermem)}
	}
	hasDriver := n.hasGPUDriver() || len(n.peermemModules()) > 0
	if !hasDriver && !n.hasGPU() || !n.hasFabric() && !n.vendorDriverLoaded() {
		return nil
	}
	if fabric := n.pluginFabric(); fabric != "" {
		return []Check{found(Info, "%s reaches GPU memory through its own driver, without nvidia-peermem.", fabric)}
	}
	if !hasDriver {
		return []Check{found(Info, "There is a GPU, but NVIDIA's driver is neither loaded nor installed.")}
	}
	if r.obstacle == "" {
		return []Check{found(Info, "%s So nvidia-peermem, which is not loaded, is likely not needed.", noVendorDriver)}
	}
	check := judgePeermem(n)
	if check.Status == Fail {
		check.Finding += " dma-buf cannot stand in (" + r.obstacle + "), so GPU traffic is copied through host memory."
		if r.obstacle == needsOpenModule && n.openModuleFits() {
			check.Remedy = "With NVIDIA's open kernel module (nvidia-open-kernel-dkms), dma-buf needs no vendor kernel driver. Or, for peermem: " + check.Remedy
		} else if strings.HasPrefix(r.obstacle, "NCCL_") {
			check.Remedy = "Remove that setting: dma-buf needs no vendor kernel driver. Or, for peermem: " + check.Remedy
		}
	}
	if !n.hasFabric() {
		check = check.AtWorst(Warn)
	}
	return []Check{check}
}

func judgePeermem(n *node) Check {
	// Look for the symbol rather than for MOFED: some kernels carry the code.
	_, apiErr := n.kernelSymbols()
	hasAPI := n.kernelHas(peerSymbol)
	if !hasAPI && !n.vendorDriverFits() {
		return found(Info, "There is no GPUDirect RDMA here. MOFED is not the cure: it does not support this node's adapters.")
	}
	module, err := n.readPeermem()
	provideAPI := installPeermem
	if n.vendorDriverInstalled() {
		provideAPI = "MOFED's driver is installed. " + n.rebuildPeermem() + " Then run " + n.updateInitramfs() + ", and reboot."
	} else if n.inContainer() {
		provideAPI = "On the host, " + provideAPI
	}
	switch {
	case module != nil && !module.Imports[peerSymbol]:
		check := found(Fail, "%s is a stub: it was built without MOFED's headers, imports no %s, and fails to load with \"Invalid argument\".", module.Path, peerSymbol)
		if !hasAPI {
			return check.WithRemedy("%s", provideAPI)
		}
		return check.WithRemedy("%s", n.rebuildPeermem())
	case apiErr != nil:
		return unreadable(apiErr)
	case !hasAPI:
		return found(Fail, "The running RDMA core lacks %s (/proc/kallsyms), so nvidia-peermem cannot load.", peerSymbol).WithRemedy("%s", provideAPI)
	case err != nil:
		return unreadable(err)
	case module == nil:
		return found(Fail, "nvidia-peermem is not loaded, and this kernel has no such module.").
			WithRemedy("On the host, install NVIDIA's driver, 470 or later, and mofed-peermem.")
	}
	fit := n.judgeFit(module)
	if fit.fault != "" {
		return found(Fail, "%s %s, and is not loaded.", module.Path, fit.fault).WithRemedy("%s", n.rebuildPeermem())
	}
	check, name := found(Fail, "%s is built for MOFED but not loaded.", module.Path), strings.ReplaceAll(kmod.Name(module.Path), "_", "-")
	if obstacle := n.whyNotLoadable(name); obstacle != "" {
		return check.WithRemedy("%s", obstacle)
	} else if fit.unchecked != "" && len(module.CRCs) == 0 {
		return check.WithRemedy("Do not load it yet: %s. %s Then run `modprobe %s`.", fit.unchecked, n.rebuildPeermem(), name)
	}
	return check.WithRemedy("Run `modprobe %s`; the mofed-peermem package does so at each boot.", name)
}

// readPeermem returns the module of the running GPU driver, or nil if there is none.
func (n *node) readPeermem() (module *kmod.Module, err error) {
	for _, name := range n.peermemModules() {
		if module, err = n.modules().Read(name); err == nil && module.Info["version"] == n.Value("/sys/module/nvidia/version") {
			break
		}
	}
	return module, err
}
