package doctor

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"mofedeb/internal/node/doctor/kmod"
)

const (
	peerSymbol     = "ib_register_peer_memory_client"
	rebuildPeermem = "`apt install mofed-peermem` rebuilds it; if that is installed, run `mofed-peermem sync`."
	installPeermem = "`apt install mofed-kernel-dkms mofed-peermem`, then reboot."
)

func (n *node) hasGPU() bool {
	return len(n.gpus) > 0 || n.hasGPUDriver()
}

func (n *node) hasGPUDriver() bool {
	return n.loaded("nvidia") || n.Exists("/proc/driver/nvidia/version")
}

// peermemModules copes with Debian's names: nvidia-current-peermem and the like.
func (n *node) peermemModules() []string {
	return slices.Sorted(slices.Values(n.modules().Matching("nvidia*peermem")))
}

// checkPeermem asks whether the adapter can reach GPU memory, by either route.
func checkPeermem(_ context.Context, n *node) []Check {
	for _, name := range []string{"nvidia_peermem", "nv_peer_mem"} {
		if n.loaded(name) {
			return []Check{found(OK, "%s is loaded.", strings.TrimSpace(name+" "+n.Value("/sys/module/"+name+"/version")))}
		}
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
	obstacle, certain := n.dmabufObstacle()
	if obstacle == "" && certain {
		return []Check{found(Info, "nvidia-peermem is not loaded and likely not needed: the open GPU driver, the kernel and libibverbs support dma-buf. UCX needs 1.14 for it.")}
	}
	check := judgePeermem(n)
	switch {
	case check.Status != Fail:
	case obstacle == "":
		check.Status = Unknown
		check.Finding += " dma-buf may serve instead, but the kernel's configuration cannot be read."
	default:
		check.Finding += " dma-buf cannot stand in (" + obstacle + "), so GPU traffic is copied through host memory."
	}
	if !n.hasFabric() {
		check = check.atWorst(Warn)
	}
	return []Check{check}
}

func judgePeermem(n *node) Check {
	hasAPI, apiErr := n.hasPeerAPI()
	if !hasAPI && !n.vendorDriverFits() {
		return found(Info, "There is no GPUDirect RDMA here. MOFED is not the cure: it does not support this node's adapters.")
	}
	module, err := n.readPeermem()
	provideAPI := installPeermem
	if n.vendorDriverInstalled() {
		provideAPI = "MOFED's driver is installed: `apt install mofed-peermem`, `update-initramfs -u`, then reboot."
	}
	switch {
	case module != nil && !module.Imports[peerSymbol]:
		check := found(Fail, "%s is a stub: it was built without MOFED's headers, imports no %s, and fails to load with \"Invalid argument\".", module.Path, peerSymbol)
		if !hasAPI {
			return check.withRemedy("%s", provideAPI)
		}
		return check.withRemedy(rebuildPeermem)
	case apiErr != nil:
		return unreadable(apiErr)
	case !hasAPI:
		return found(Fail, "The running RDMA core lacks %s (/proc/kallsyms), so nvidia-peermem cannot load.", peerSymbol).withRemedy("%s", provideAPI)
	case err != nil:
		return unreadable(err)
	case module == nil:
		return found(Fail, "nvidia-peermem is not loaded, and this kernel has no such module.").
			withRemedy("On the host, install NVIDIA's driver, 470 or later, and mofed-peermem.")
	}
	if symbol, stale := module.Disagrees(n.vendorSymbols()); stale {
		return found(Fail, "%s was built against another MOFED or kernel (the CRC of %s differs) and fails to load with \"Invalid argument\".", module.Path, symbol).withRemedy(rebuildPeermem)
	}
	return found(Fail, "%s is built for MOFED but not loaded.", module.Path).
		withRemedy("Run `modprobe %s`; the mofed-peermem package does so at each boot.", strings.ReplaceAll(kmod.Name(module.Path), "_", "-"))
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

// hasPeerAPI looks for the symbol rather than for MOFED: some kernels carry the code.
func (n *node) hasPeerAPI() (bool, error) {
	symbols, err := n.Read("/proc/kallsyms")
	if err == nil && len(symbols) == 0 {
		err = errors.New("/proc/kallsyms is empty")
	}
	for _, end := range []string{"\t", " ", "\n"} {
		if bytes.Contains(symbols, []byte(" "+peerSymbol+end)) {
			return true, nil
		}
	}
	return false, err
}
