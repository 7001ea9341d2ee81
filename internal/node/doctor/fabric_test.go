package doctor

import (
	"fmt"
	"testing"
)

func portDir(rail int) string { return fmt.Sprintf("/sys/class/infiniband/mlx5_%d/ports/1", rail) }

// rails returns a GPU node with four like cards.
func rails(t *testing.T) *machine {
	m := gpuNode(t)
	for rail := 1; rail < 4; rail++ {
		m.rdma(m.pci(fmt.Sprintf("0000:4%d:00.0", rail), "0x15b3", "0x101b", "0x020700", "mlx5_core"), fmt.Sprint("mlx5_", rail), "200 Gb/sec (4X HDR)")
	}
	return m
}

func set(file, value string) func(*machine) { return func(m *machine) { m.write(file, value) } }

func env(entries ...string) func(*machine) { return func(m *machine) { m.setenv(entries...) } }

func all(changes ...func(*machine)) func(*machine) {
	return func(m *machine) {
		for _, change := range changes {
			change(m)
		}
	}
}

func onEachRail(file, value string) func(*machine) {
	return all(set(portDir(0)+file, value), set(portDir(1)+file, value), set(portDir(2)+file, value), set(portDir(3)+file, value))
}

func TestRailVerdicts(t *testing.T) {
	slow := set(portDir(2)+"/rate", "100 Gb/sec (2X HDR)")
	down := func(m *machine) { m.down(portDir(2)) }
	spare := func(m *machine) {
		m.rdma(m.pci("0000:3b:00.1", "0x15b3", "0x101b", "0x020700", "mlx5_core"), "mlx5_4", "")
		m.down(portDir(4))
	}
	testVerdicts(t, rails, []verdict{
		{"healthy", all(), want("ok link: mlx5_3")},
		{"one lane", set(portDir(1)+"/rate", "50 Gb/sec (1X HDR)"), want("warn link: mlx5_1|one lane")},
		{"a slow rail", slow, want("warn link: mlx5_2:1|4X HDR")},
		{"all on split cables", onEachRail("/rate", "100 Gb/sec (2X HDR)"), want("ok link")},
		{"a slower variant", all(slow, set("/sys/class/infiniband/mlx5_2/board_id", "MT_2")), want("ok link: mlx5_2")},
		{"a slower fabric", all(slow, set(portDir(2)+"/sm_lid", "0x9")), want("ok link: mlx5_2")},
		{"an older switch", onEachRail("/rate", "100 Gb/sec (4X EDR)"), want("info link: up to 200")},
		{"fallen back", onEachRail("/rate", "10 Gb/sec (4X SDR)"), want("warn link: fallen back")},
		{"flapping", set(portDir(3)+"/counters/link_downed", "41"), want("warn link: mlx5_3|flaps")},
		{"a few drops", set(portDir(3)+"/counters/link_downed", "2"), want("ok link: mlx5_3")},
		{"a switch that restarted", onEachRail("/counters/link_downed", "12"), want("info link: link_downed is 12")},
		{"all saturated", onEachRail("/counters/symbol_error", "65535"), want("warn link: signal")},
		{"no counters", set(portDir(0)+"/counters/symbol_error", "N/A (no PMA)"), want("ok link: mlx5_0")},
		{"a lossy fabric", set(portDir(0)+"/hw_counters/packet_seq_err", "800000"), want("info link: lost")},
		{"a rail is down", down, want("warn link: mlx5_2|3 other")},
		{"a rail that jobs leave out", all(down, env("NCCL_IB_HCA=^mlx5_2")), want("info link: spare")},
		{"a second port", spare, want("info link: mlx5_4|spare")},
		{"a second port that was up", all(spare, set(portDir(4)+"/counters/link_downed", "1")), want("warn link: has been up")},
		{"a second port that is named", all(spare, env("UCX_NET_DEVICES=mlx5_[0-4]:1")), want("warn link: UCX_NET_DEVICES names it")},
		{"a second port that does not train", all(spare, set(portDir(4)+"/phys_state", "4: PortConfigurationTraining")), want("warn link: does not train")},
		{"half a bond", set(card0+"/net/ens1/bonding_slave/mii_status", "down"), want("warn link: ens1|bond")},
		{"a whole bond", set(card0+"/net/ens1/bonding_slave/mii_status", "up"), want("ok link")},
	})
}

// roce fills a port's table as the kernel does: link-local first, each address in both versions.
func (m *machine) roce(rail int, addresses ...string) {
	m.write(portDir(rail)+"/link_layer", "Ethernet")
	m.write(fmt.Sprintf("/sys/class/net/ens%d/mtu", rail), "9000")
	m.write(portDir(rail)+"/gids/0", "0000:0000:0000:0000:0000:0000:0000:0000")
	for i := 1; i < 4; i++ {
		m.remove(fmt.Sprint(portDir(rail), "/gids/", i))
	}
	for i := range 2 * len(addresses) {
		m.write(fmt.Sprint(portDir(rail), "/gids/", i), addresses[i/2])
		m.write(fmt.Sprint(portDir(rail), "/gid_attrs/types/", i), []string{"IB/RoCE v1", "RoCE v2"}[i%2])
		m.write(fmt.Sprint(portDir(rail), "/gid_attrs/ndevs/", i), fmt.Sprint("ens", rail))
	}
}

func TestRoCEVerdicts(t *testing.T) {
	const linkLocal = "fe80:0000:0000:0000:0a00:27ff:fe00:0009"
	node := func(t *testing.T) *machine {
		m := rails(t)
		for rail := range 4 {
			m.roce(rail, linkLocal, fmt.Sprintf("0000:0000:0000:0000:0000:ffff:0a0%d:0009", rail))
		}
		return m
	}
	foreign := all(set("/.dockerenv", ""), func(m *machine) { m.roce(1) })
	testVerdicts(t, node, []verdict{
		{"healthy", env("NCCL_IB_GID_INDEX=3", "UCX_IB_GID_INDEX=3"), want("ok link: mlx5_0", "ok nccl")},
		{"automatic index", env("NCCL_IB_GID_INDEX=-1", "UCX_IB_GID_INDEX=auto"), want("ok nccl")},
		{"one lane is normal", onEachRail("/rate", "25 Gb/sec (1X EDR)"), want("ok link")},
		{"an empty index", env("NCCL_IB_GID_INDEX=5"), want("fail nccl: empty|this port's is 3")},
		{"version 1", env("NCCL_IB_GID_INDEX=2"), want("warn nccl: RoCE v1")},
		{"link-local", env("UCX_IB_GID_INDEX=1"), want("warn ucx: fe80::")},
		{"a range that fits", env("NCCL_IB_ADDR_RANGE=10.0.0.0/8"), want("ok nccl")},
		{"a range without the last rail", env("NCCL_IB_ADDR_RANGE=10.0.0.0/15", "NCCL_IB_HCA=mlx5_1,mlx5_3"), want("warn nccl: mlx5_3:1|10.3.0.9")},
		{"only IPv6", func(m *machine) { m.roce(2, linkLocal, "fd00:0000:0000:0000:0000:0000:0000:0009") }, want("warn nccl: mlx5_2:1|NCCL_IB_ADDR_FAMILY")},
		{"no address", func(m *machine) { m.roce(2, linkLocal) }, want("warn link: mlx5_2:1|Give ens2 an IP address")},
		{"another pod's function", foreign, want("warn link: mlx5_1:1|NCCL_IB_HCA==mlx5_0,mlx5_2,mlx5_3")},
		{"one that jobs leave out", all(foreign, env("NCCL_IB_HCA=^mlx5_1")), want("info link: no GID")},
		{"one that cannot be opened", all(foreign, func(m *machine) { m.remove("/dev/infiniband/uverbs1") }), want("info link: no GID")},
		{"one small MTU", set("/sys/class/net/ens3/mtu", "4096"), want("warn link: mlx5_3:1|2048 bytes")},
		{"enough MTU", set("/sys/class/net/ens3/mtu", "4192"), want("ok link: mlx5_3")},
		{"carrier flaps", set("/sys/class/net/ens1/carrier_down_count", "310"), want("warn link: mlx5_1|flaps")},
		{"down, with an address", func(m *machine) { m.down(portDir(0)); m.down(portDir(1)) }, want("warn link: has an address|ip link set ens")},
		{"no rdma_cm", func(m *machine) { m.remove("/dev/infiniband/rdma_cm") }, want("warn devices: modprobe rdma_ucm")},
	})
}

func TestSettingVerdicts(t *testing.T) {
	node := func(t *testing.T) *machine {
		m := rails(t)
		m.write("/sys/class/net/eno1/type", "1")
		m.write("/sys/class/net/eno2/type", "1")
		m.write("/sys/class/net/eno2/operstate", "down")
		return m
	}
	tenth := func(m *machine) {
		m.rdma(m.pci("0000:90:00.0", "0x15b3", "0x101b", "0x020700", "mlx5_core"), "mlx5_10", "200 Gb/sec (4X HDR)")
	}
	ucx := func(m *machine) { m.ucx(systemLib, false) }
	testVerdicts(t, node, []verdict{
		{"healthy", all(ucx, tenth, env("NCCL_SOCKET_IFNAME=bond,eno", "GLOO_SOCKET_IFNAME=eno1", "NCCL_IB_HCA==mlx5_1,mlx5_2:1", "NCCL_NET_PLUGIN=none",
			"UCX_NET_DEVICES=mlx5_0:1,eno1", "UCX_TLS=^rc,tcp", "NCCL_TOPO_FILE=/etc/os-release")), want("ok nccl", "ok ucx")},
		{"no such interface", env("NCCL_SOCKET_IFNAME=eth0"), want("fail nccl: eno1")},
		{"an interface that is down", env("NCCL_SOCKET_IFNAME==eno2"), want("fail nccl: NCCL_SOCKET_IFNAME")},
		{"Gloo takes no prefix", env("GLOO_SOCKET_IFNAME=eno"), want("fail nccl: GLOO")},
		{"one absent rail", env("NCCL_IB_HCA=mlx5_0,mlx5_7"), want("warn nccl: names mlx5_7")},
		{"a prefix by mistake", all(tenth, env("NCCL_IB_HCA=mlx5_1,mlx5_2")), want("warn nccl: also selects mlx5_10:1")},
		{"no such file", env("NCCL_TOPO_FILE=/opt/topo.xml"), want("warn nccl: not here")},
		{"no such plugin", env("NCCL_NET_PLUGIN=ucx"), want("warn nccl: does not find")},
		{"no such UCX device", set("/etc/ucx/ucx.conf", "UCX_NET_DEVICES = ibp1s0:1"), want("fail ucx: /etc/ucx/ucx.conf|mlx5_0:1")},
		{"one absent UCX device", env("UCX_NET_DEVICES=mlx5_0:1,mlx5_0:2"), want("warn ucx: names mlx5_0:2")},
		{"no port number", env("UCX_NET_DEVICES=mlx5_0"), want("warn ucx: port number")},
		{"UCX on an interface", env("UCX_NET_DEVICES=eno1"), want("warn ucx: TCP")},
		{"no RDMA transport", env("UCX_TLS=tcp,sm"), want("warn ucx: no RDMA transport")},
		{"a mistyped transport", env("UCX_TLS=rc,cuda_cpy,ud:aux"), want("warn ucx: names cuda_cpy, which")},
		{"a partition's index", all(onEachRail("/pkeys/0", "0xffff"), onEachRail("/pkeys/1", "0x8002"), env("NCCL_IB_PKEY=1")), want("ok nccl")},
		{"a partition's key", all(onEachRail("/pkeys/0", "0xffff"), env("NCCL_IB_PKEY=0x8002")), want("fail nccl: not the key")},
		{"all excluded", env("UCX_TLS=^ib"), want("warn ucx: no RDMA transport")},
		{"UCX without verbs", all(ucx, func(m *machine) { m.remove(systemLib + "/ucx") }), want("warn ucx: cannot do RDMA")},
		{"no rdma_cm, and no user", func(m *machine) { m.remove("/dev/infiniband/rdma_cm") }, want("info devices: rdma_cm")},
		{"no umad for the tools", func(m *machine) {
			m.remove("/dev/infiniband/umad0")
			m.remove("/sys/class/infiniband_mad")
			m.pkg("infiniband-diags", "44.0-2")
		}, want("warn devices: modprobe ib_umad")},
		{"our stack under another prefix", func(m *machine) {
			m.write("/home/site/ofed/env.sh", "")
			m.write("/home/site/ofed/env-libs.sh", "")
			m.write("/home/site/ofed/bin/ucx_info", "")
			m.write("/usr/bin/ucx_info", "")
			m.setenv("PATH=/home/site/ofed/bin:/usr/bin")
		}, want("info shadowing: the vendor's stack")},
	})
}

func TestManagerVerdicts(t *testing.T) {
	waiting := set(port0+"/state", "2: INIT")
	debians := func(m *machine) { m.pkg("opensm", "3.3.23-3") }
	running := func(m *machine) { m.process("31", "/usr/sbin/opensm") }
	function := func(m *machine) {
		m.rdma(m.pci("0000:3b:00.2", "0x15b3", "0x101c", "0x020700", "mlx5_core"), "mlx5_1", "200 Gb/sec (4X HDR)")
	}
	stuck := all(function, set(portDir(1)+"/state", "1: DOWN"))
	testVerdicts(t, adapterNode, []verdict{
		{"healthy", all(debians, running, function), want("ok subnet-manager: mlx5_1")},
		{"stopped", all(waiting, debians, set("/var/log/opensm.log", "x -> osm_sa_bind: ERR 1A04: first\nx -> osm_opensm_bind: ERR 2E11: second\nExiting")),
			want("fail link", "fail subnet-manager: not running|ERR 2E11|!apt install")},
		{"running on another port", all(waiting, debians, running), want("fail link", "fail subnet-manager: second instance|!apt install")},
		{"ours, not enabled", all(waiting, set(port0+"/rate", ndrRate), func(m *machine) { m.pkg("mofed-opensm", "5.26.1+mofedeb1") }),
			want("fail link", "fail subnet-manager: enable --now mofed-opensm|!apt install")},
		{"NDR under DOCA 3.3's", all(set(port0+"/rate", ndrRate), set(port0+"/lid", "0x1"), func(m *machine) { m.pkg("opensm", "5.26.1-1") }), want("ok ndr")},
		{"a function under Debian's", all(debians, running, stuck), want("warn subnet-manager: virt_enabled 2|mofed-opensm")},
		{"a function with no GUID", all(stuck, set("/sys/class/infiniband/mlx5_1/node_guid", "0000:0000:0000:0000")), want("warn subnet-manager: no GUID")},
		{"a function under a remote one", stuck, want("warn subnet-manager: virtual ports|!apt install")},
	})
}
