package doctor

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/codec"
)

var gpuDriverVersion = regexp.MustCompile(`\b\d{3}\.\d+`)

// dmabufObstacle returns what rules out GPUDirect through dma-buf, or "".
// The answer is not certain when the kernel's configuration is out of reach.
func (n *node) dmabufObstacle() (obstacle string, certain bool) {
	driver := field(n.Value("/proc/driver/nvidia/version"), "NVRM version:")
	switch {
	case !strings.Contains(driver, "Open Kernel Module"):
		return "it needs NVIDIA's open kernel module", true
	case older(gpuDriverVersion.FindString(driver), "515"):
		return "it needs CUDA 11.7, which is driver 515", true
	case older(n.kernel, "5.12"):
		return "it needs Linux 5.12", true
	}
	if _, library := n.defaultVerbs(); library != nil {
		if data, _ := n.Read(library.Path); !bytes.Contains(data, []byte("ibv_reg_dmabuf_mr")) {
			return library.Path + " lacks ibv_reg_dmabuf_mr", true
		}
	}
	config := n.kernelConfig()
	if config != "" && !slices.Contains(uncommented(config), "CONFIG_PCI_P2PDMA=y") {
		return "the kernel lacks CONFIG_PCI_P2PDMA", true
	}
	return "", config != ""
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
