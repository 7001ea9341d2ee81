package doctor

import (
	"encoding/binary"
	"os"
	"testing"
)

// A verdict is one change to a node, and the findings that it must bring.
type verdict struct {
	name   string
	change func(m *machine)
	wants  []string
}

func want(findings ...string) []string { return findings }

func testVerdicts(t *testing.T, node func(*testing.T) *machine, verdicts []verdict) {
	for _, v := range verdicts {
		t.Run(v.name, func(t *testing.T) {
			m := node(t)
			v.change(m)
			expect(t, m.examine(Options{}), v.wants...)
		})
	}
}

const card0 = "/sys/devices/pci0000:00/0000:3b:00.0"

func adapterNode(t *testing.T) *machine {
	m := newMachine(t)
	m.connectX6()
	return m
}

func TestAdapterVerdicts(t *testing.T) {
	card := func(id, class, driver string) func(*machine) {
		return func(m *machine) { m.pci("0000:3b:00.0", "0x15b3", id, class, driver) }
	}
	connectX3 := func(m *machine) {
		m.rdma(m.pci("0000:01:00.0", "0x15b3", "0x1007", "0x028000", "mlx4_core"), "mlx4_0", "40 Gb/sec (4X QDR)")
	}
	testVerdicts(t, newMachine, []verdict{
		{"no adapter", func(m *machine) {
			m.gpu()
			m.peermem(nil)
			m.memlock("self", "65536")
			m.remove("/usr/lib")
			m.setenv("NCCL_IB_DISABLE=1")
		}, want("info adapter: no RDMA adapter")},
		{"UCX ports without an adapter", env("UCX_NET_DEVICES=mlx5_0:1"), want("warn ucx: has none")},
		{"DC on ConnectX-3", all(connectX3, env("UCX_TLS=dc,sm")), want("warn ucx: no RDMA transport")},
		{"no sysfs", func(m *machine) { m.remove("/sys") }, want("unknown adapter: /sys is not mounted")},
		{"no driver", card("0x1021", "0x020700", ""), want("fail adapter: modprobe mlx5_core")},
		{"no RDMA device", card("0x101d", "0x020000", "mlx5_core"), want("fail adapter: modprobe mlx5_ib")},
		{"next year's card", card("0x1029", "0x020700", ""), want("fail adapter: 15b3:1029")},
		{"passed through", card("0x1021", "0x020700", "vfio-pci"), want("info adapter: virtual machine")},
		{"bridge", card("0x1979", "0x060400", "pcieport"), want("info adapter: no RDMA adapter")},
		{"management function", card("0xc2d5", "0x020000", ""), want("info adapter: no RDMA adapter")},
		{"flash recovery", card("0x0218", "0x058000", ""), want("fail adapter: flash recovery")},
		{"ConnectX-3 under MOFED", func(m *machine) { card("0x1003", "0x028000", "mlx4_core")(m); m.vendorDriver() }, want("fail adapter: not the cure|apt purge")},
		{"ConnectX-3 under MOFED 4.9", func(m *machine) {
			connectX3(m)
			m.vendorDriver()
			m.write("/sys/module/mlx5_core/version", "4.9-7.1.0")
		}, want("ok adapter")},
		{"ConnectX-3 with a GPU", func(m *machine) { connectX3(m); m.gpu(); m.peermem(nil) }, want("info peermem: MOFED is not the cure")},
		{"EFA under MOFED", func(m *machine) { m.pci("0000:10:1b.0", "0x1d0f", "0xefa2", "0x020000", ""); m.vendorDriver() }, want("fail adapter: no EFA driver")},
		{"renamed", func(m *machine) {
			m.rdma(m.pci("0000:3b:00.0", "0x15b3", "0x1017", "0x020700", "mlx5_core"), "ibp59s0", "100 Gb/sec (2X HDR)")
		}, want("ok adapter: ConnectX-5", "ok link: ibp59s0:1", "ok verbs: libmlx5")},
	})
}

func TestLinkVerdicts(t *testing.T) {
	second := func(m *machine) {
		m.rdma(m.pci("0000:3b:00.1", "0x15b3", "0x101b", "0x020700", "mlx5_core"), "mlx5_1", "200 Gb/sec (4X HDR)")
	}
	manager := func(version string) func(*machine) {
		return func(m *machine) {
			m.write(port0+"/rate", ndrRate)
			m.write(port0+"/lid", "0x1")
			m.pkg("opensm", version)
		}
	}
	testVerdicts(t, adapterNode, []verdict{
		{"all down", func(m *machine) { m.down(port0) }, want("fail link: Polling|cable")},
		{"spare port", func(m *machine) { second(m); m.down(port0) }, want("info link: mlx5_0:1|spare")},
		{"bond", func(m *machine) { m.pci("0000:3b:00.1", "0x15b3", "0x101b", "0x020000", "mlx5_core") }, want("info adapter: bond")},
		{"RoCE", func(m *machine) {
			m.write(port0+"/link_layer", "Ethernet")
			m.write(port0+"/rate", ndrRate)
			m.write(port0+"/lid", "0x0")
			m.write(port0+"/sm_lid", "0x0")
			m.pkg("opensm", "3.3.23-2+b1")
		}, want("ok link: RDMA over Ethernet")},
		{"unreadable state", func(m *machine) { m.remove(port0 + "/state") }, want("unknown link")},
		{"garbled state", func(m *machine) { m.write(port0+"/state", "?") }, want("unknown link")},
		{"no rate", func(m *machine) { m.remove(port0 + "/rate") }, want("ok link: does not report")},
		{"no manager", func(m *machine) { m.write(port0+"/state", "2: INIT") }, want("fail link", "fail subnet-manager: apt install opensm")},
		{"NDR, remote manager", func(m *machine) { m.write(port0+"/rate", ndrRate); m.pkg("opensm", "3.3.23-2") }, want("unknown ndr")},
		{"NDR, opensm 3.3.24", manager("3.3.24-1"), want("warn ndr")},
		{"NDR, vendor's opensm", manager("5.19.0.MLNX20240421-0.1.2404066"), want("ok ndr")},
		{"NDR, home-built opensm", func(m *machine) { manager("3.3.23-2")(m); m.process("9", "/usr/local/sbin/opensm") }, want("unknown ndr")},
		{"NDR stuck in INIT", func(m *machine) {
			manager("3.3.23-3.1")(m)
			m.write(port0+"/lid", "0xffff")
			m.write(port0+"/state", "2: INIT")
			m.process("9", "/usr/sbin/opensm")
		}, want("fail link", "fail subnet-manager: mofed-opensm", "fail ndr")},
		{"no uverbs", func(m *machine) { m.remove("/sys/class/infiniband_verbs") }, want("fail devices: modprobe ib_uverbs")},
		{"one adapter in a container", func(m *machine) {
			second(m)
			m.write("/run/.containerenv", "")
			m.remove("/dev/infiniband/uverbs1")
		}, want("ok devices: mlx5_0", "info devices: mlx5_1")},
	})
}

func TestIPoIBVerdicts(t *testing.T) {
	partitions := func(text string) func(*machine) {
		return func(m *machine) {
			m.ipoib(card0, "datagram", "4092")
			m.write(port0+"/lid", "0x1")
			m.write(partitionsFile, text)
		}
	}
	testVerdicts(t, adapterNode, []verdict{
		{"mlx5 in datagram mode", func(m *machine) { m.ipoib(card0, "datagram", "2044") }, want("ok ipoib: datagram")},
		{"connected, small MTU", func(m *machine) { m.ipoib(card0, "connected", "2044") }, want("warn ipoib: mtu 65520")},
		{"default rate", partitions("# rate=7\nDefault=0x7fff, ipoib : ALL=full;"), want("info ipoib: only multicast")},
		{"raised rate", partitions("a=0x2,ipoib,rate=3:ALL;\r\nDefault=0x7fff,\r\n ipoib, mtu=5, rate=12 : ALL=full;"), want("ok ipoib: 56 Gb/s")},
		{"no ipoib flag", partitions("Default=0x7fff : ALL=full;"), want("warn ipoib: lacks the ipoib flag")},
		{"no default rule", partitions("storage=0x8001, ipoib : ALL=full;"), want("warn ipoib: no Default rule")},
		{"remote manager", func(m *machine) {
			m.ipoib(card0, "datagram", "2044")
			m.helpers["saquery"] = "MCMemberRecord group dump:\n\t\tMGID....................ff12:401b:ffff::ffff:ffff\n\t\tMtu.....................0x84\n\t\tRate....................0x90\n"
		}, want("ok ipoib: 100 Gb/s")},
	})
}

func TestBusVerdicts(t *testing.T) {
	// Adapter and GPU share a switch, whose port to the GPU has the given ACS control word.
	shared := func(control uint16, readable int) func(*machine) {
		return func(m *machine) {
			const upstream = "0000:00:01.0/0000:01:00.0/"
			m.rdma(m.pci(upstream+"0000:02:00.0/0000:03:00.0", "0x15b3", "0x101b", "0x020700", "mlx5_core"), "mlx5_1", "200 Gb/sec (4X HDR)")
			m.pci(upstream+"0000:02:01.0/0000:04:00.0", "0x10de", "0x2330", "0x030200", "nvidia")
			for bridge, word := range map[string]uint16{"0000:02:00.0": 0, "0000:02:01.0": control} {
				config := make([]byte, 4096)
				binary.LittleEndian.PutUint32(config[0x100:], 0x148<<20|0x10001)
				binary.LittleEndian.PutUint32(config[0x148:], 0x1000d)
				binary.LittleEndian.PutUint16(config[0x148+4:], 0x5f) // what it could do
				binary.LittleEndian.PutUint16(config[0x148+6:], word)
				m.must(os.WriteFile(m.host("/sys/devices/pci0000:00/"+upstream+bridge+"/config"), config[:readable], 0o644))
			}
		}
	}
	testVerdicts(t, gpuNode, []verdict{
		{"narrow slot", func(m *machine) { m.write(card0+"/current_link_width", "4") }, want("warn pcie: 126 Gb/s|32 GT/s x16")},
		{"Socket Direct", func(m *machine) {
			m.write(card0+"/current_link_width", "4")
			m.rdma(m.pci("0000:af:00.0", "0x15b3", "0x101b", "0x020700", "mlx5_core"), "mlx5_1", "200 Gb/sec (4X HDR)")
			m.write("/sys/class/infiniband/mlx5_0/sys_image_guid", "0200:0000:0000:0001")
			m.write("/sys/class/infiniband/mlx5_1/sys_image_guid", "0200:0000:0000:0001")
		}, want("info pcie: mlx5_0|2 links")},
		{"QDR on an old kernel", func(m *machine) {
			m.write(port0+"/rate", "40 Gb/sec (4X QDR)")
			m.write(card0+"/current_link_speed", "5 GT/s")
			m.write(card0+"/current_link_width", "8")
		}, want("ok pcie: keeps up")},
		{"unknown speed", func(m *machine) { m.write(card0+"/current_link_speed", "Unknown") }, want("unknown pcie")},
		{"ACS redirects", shared(0x1d, 4096), want("warn pcie: 0000:02:01.0: ACS")},
		{"ACS validates only", shared(0x1, 4096), want("ok pcie: 0000:02:01.0: ACS")},
		{"ACS without root", shared(0x1d, 64), want("unknown pcie: only root")},
		{"ACS in a VM", func(m *machine) { shared(0x1d, 4096)(m); m.add("/proc/cpuinfo", "flags : hypervisor\n") }, want("info pcie: must stay")},
		{"IOMMU translates", func(m *machine) { m.write(card0+"/iommu_group/type", "DMA-FQ") }, want("warn pcie: iommu=pt")},
		{"IOMMU passes through", func(m *machine) { m.write(card0+"/iommu_group/type", "identity") }, want("ok pcie: IOMMU")},
	})
}
