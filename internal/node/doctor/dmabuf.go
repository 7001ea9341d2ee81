package doctor

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"mofedeb/internal/codec"
)

const needsOpenModule = "it needs NVIDIA's open kernel module"

// dmabufObstacle returns what rules out GPUDirect through dma-buf, or "".
// CONFIG_PCI_P2PDMA is no condition: NVIDIA's driver maps its memory for the
// adapter itself, and mlx5 accepts such a mapping on any kernel.
func (n *node) dmabufObstacle() string {
	version, open := n.gpuDriver()
	adapters := n.hostAdapters()
	switch {
	case len(adapters) > 0 && !slices.ContainsFunc(adapters, func(d pciDevice) bool { return !d.model().mlx4 }):
		return "mlx4 does not support it"
	case older(n.kernel, "5.12"):
		return "it needs Linux 5.12"
	case !n.vendorDriverLoaded() && strings.Contains(n.kernelConfig(), "# CONFIG_INFINIBAND_ON_DEMAND_PAGING is not set"):
		return "mlx5 needs a kernel with CONFIG_INFINIBAND_ON_DEMAND_PAGING for it"
	}
	if _, library := n.defaultVerbs(); library != nil {
		if data, _ := n.Read(library.Path); !bytes.Contains(data, []byte("ibv_reg_dmabuf_mr")) {
			return library.Path + " lacks ibv_reg_dmabuf_mr"
		}
	}
	switch { // late, so that a change of driver is advised only where it is enough
	case !open:
		return needsOpenModule
	case older(version, "515"):
		return "it needs CUDA 11.7, which is driver 515"
	}
	if enabled, isSet := n.ncclSettings().Number("NCCL_DMABUF_ENABLE"); isSet && enabled == 0 {
		return n.ncclSettings()["NCCL_DMABUF_ENABLE"].String() + " switches it off"
	}
	return ""
}

// openModuleFits reports whether the GPUs are Turing or later, whose PCI ids begin at 1e00.
func (n *node) openModuleFits() bool {
	return !slices.ContainsFunc(n.gpus, func(d pciDevice) bool { return d.id < 0x1e00 })
}

func (n *node) kernelConfig() string {
	if text := n.Value("/boot/config-" + n.kernel); text != "" {
		return text
	}
	packed, _ := n.Read("/proc/config.gz")
	plain, err := codec.NewReader(bytes.NewReader(packed))
	if err != nil {
		return ""
	}
	defer plain.Close()
	text, _ := io.ReadAll(io.LimitReader(plain, 4<<20))
	return string(text)
}
