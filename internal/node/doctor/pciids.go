package doctor

import "fmt"

const (
	vendorMellanox = 0x15b3
	vendorNVIDIA   = 0x10de
	vendorAmazon   = 0x1d0f
)

// A model is one of Mellanox's adapters.
type model struct {
	name     string
	mlx4     bool // all others use mlx5
	dropped  bool // MOFED has had no driver for it since 5.1
	ndr      bool
	virtual  bool
	laneRate float64 // of its fastest InfiniBand, in Gb/s
}

// models follows the PCI tables of mlx4_core and mlx5_core.
var models = map[uint64]model{
	0x1003: {name: "ConnectX-3", mlx4: true, dropped: true, laneRate: 14},
	0x1004: {name: "ConnectX-3 virtual function", mlx4: true, dropped: true, virtual: true},
	0x1007: {name: "ConnectX-3 Pro", mlx4: true, dropped: true, laneRate: 14},
	0x1011: {name: "Connect-IB", dropped: true, laneRate: 14},
	0x1012: {name: "Connect-IB virtual function", dropped: true, virtual: true},
	0x1013: {name: "ConnectX-4", laneRate: 25},
	0x1014: {name: "ConnectX-4 virtual function", virtual: true},
	0x1015: {name: "ConnectX-4 Lx"},
	0x1016: {name: "ConnectX-4 Lx virtual function", virtual: true},
	0x1017: {name: "ConnectX-5", laneRate: 25},
	0x1018: {name: "ConnectX-5 virtual function", virtual: true},
	0x1019: {name: "ConnectX-5 Ex", laneRate: 25},
	0x101a: {name: "ConnectX-5 Ex virtual function", virtual: true},
	0x101b: {name: "ConnectX-6", laneRate: 50},
	0x101c: {name: "ConnectX-6 virtual function", virtual: true},
	0x101d: {name: "ConnectX-6 Dx"},
	0x101e: {name: "ConnectX virtual function", virtual: true},
	0x101f: {name: "ConnectX-6 Lx"},
	0x1021: {name: "ConnectX-7", ndr: true, laneRate: 100},
	0x1023: {name: "ConnectX-8", ndr: true, laneRate: 200},
	0x1025: {name: "ConnectX-9", ndr: true, laneRate: 200},
	0x1027: {name: "ConnectX-10", ndr: true, laneRate: 200},
	0xa2d2: {name: "BlueField", laneRate: 25},
	0xa2d3: {name: "BlueField virtual function", virtual: true},
	0xa2d6: {name: "BlueField-2", laneRate: 50},
	0xa2d9: {name: "BlueField-3 Lx"},
	0xa2dc: {name: "BlueField-3", ndr: true, laneRate: 100},
	0xa2df: {name: "BlueField-4", ndr: true, laneRate: 200},
}

func (d pciDevice) model() model {
	if m, ok := models[d.id]; ok && d.vendor == vendorMellanox {
		return m
	}
	return model{name: fmt.Sprintf("adapter %04x:%04x", d.vendor, d.id), mlx4: d.driver == "mlx4_core", dropped: d.driver == "mlx4_core"}
}

func (d pciDevice) isAdapter() bool {
	if d.vendor != vendorMellanox {
		return false
	}
	if _, known := models[d.id]; known {
		return true
	}
	// Switches and BlueField's management functions have a network class too.
	other := d.id == 0x1024 || d.id&0xfff0 == 0xa2d0 || d.id&0xfff0 == 0xc2d0 || d.driver == "mlxsw_spectrum"
	return !other && (d.class>>16 == 0x02 || d.class>>8 == 0x0c06)
}

func (d pciDevice) inFlashRecovery() bool {
	switch d.id {
	case 0x01f6, 0x01f8, 0x01ff, 0x0209, 0x020b, 0x020d:
		return d.vendor == vendorMellanox
	}
	return d.vendor == vendorMellanox && d.id >= 0x020f && d.id <= 0x0229
}

func (d pciDevice) isGPU() bool {
	return d.vendor == vendorNVIDIA && d.class>>16 == 0x03 && !d.passedThrough()
}

func (d pciDevice) isEFA() bool {
	return d.driver == "efa" || d.vendor == vendorAmazon && d.id&0xfff0 == 0xefa0
}

func (d pciDevice) isVirtual() bool { return d.virtualFunction || d.model().virtual }

func (d pciDevice) passedThrough() bool {
	return d.driver == "vfio-pci" || d.driver == "mlx5_vfio_pci" || d.driver == "pci-stub"
}

// family is the name of the kernel driver and of the verbs provider.
func (d pciDevice) family() string {
	if d.model().mlx4 {
		return "mlx4"
	}
	return "mlx5"
}
