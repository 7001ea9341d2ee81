package doctor

import (
	"encoding/binary"
	"fmt"
	"net"
	"strings"
	"testing"
)

func TestAFabricThatIsAllDown(t *testing.T) {
	down := func(m *machine) {
		for rail := range 4 {
			m.down(portDir(rail))
		}
	}
	ethernet := func(place, rate string) func(*machine) {
		return func(m *machine) {
			name := fmt.Sprint("mlx5_", m.verbs)
			m.rdma(m.pci(place, "0x15b3", "0x101f", "0x020000", "mlx5_core"), name, rate+" Gb/sec (1X EDR)")
			m.write("/sys/class/infiniband/"+name+"/ports/1/link_layer", "Ethernet")
		}
	}
	slow := ethernet("0000:18:00.0", "25")
	guest := func(m *machine) { m.write(card0+"/device", "0x101c"); m.down(port0) }
	testVerdicts(t, rails, []verdict{
		{"beside slow Ethernet", all(down, slow), want("fail link: no InfiniBand port is active|25 Gb/s")},
		{"jobs are kept to the Ethernet", all(down, slow, env("NCCL_IB_HCA=mlx5_4")), want("info link: spare")},
	})
	testVerdicts(t, adapterNode, []verdict{
		{"without GPUs", all(slow, func(m *machine) { m.down(port0) }), want("warn link: no InfiniBand port")},
		{"a virtual machine's function", all(slow, guest), want("warn link: no InfiniBand port")},
		{"beside faster Ethernet", all(ethernet("0000:18:00.0", "400"), func(m *machine) { m.down(port0) }), want("info link: spare")},
		{"the card's other port", all(ethernet("0000:3b:00.1", "25"), func(m *machine) { m.down(port0) }), want("info link: spare")},
	})
}

func TestPartitionVerdicts(t *testing.T) {
	keys := func(table ...string) func(*machine) {
		return func(m *machine) {
			for i, key := range append(table, "0x0000") {
				m.write(fmt.Sprint(port0, "/pkeys/", i), key)
			}
		}
	}
	site := keys("0x7fff", "0x0011", "0x8012")
	testVerdicts(t, gpuNode, []verdict{
		{"a full member", keys("0xffff", "0x0012"), want("ok nccl")},
		{"limited at index 0", site, want("warn nccl: limited|0x7fff|NCCL_IB_PKEY=2")},
		{"empty at index 0", keys("0x0000", "0x8012"), want("fail nccl: empty|NCCL_IB_PKEY=1")},
		{"the right index", all(site, env("NCCL_IB_PKEY=2")), want("ok nccl")},
		{"a limited index", all(site, env("NCCL_IB_PKEY=1")), want("warn nccl: 0x0011|NCCL_IB_PKEY=2")},
		{"the right key", all(site, env("NCCL_IB_PKEY_VALUE=0x12", "UCX_IB_PKEY=auto")), want("ok nccl")},
		{"UCX's key is absent", all(keys("0xffff"), env("UCX_IB_PKEY=0x12")), want("fail nccl: UCX_IB_PKEY=0x7fff")},
		{"limited everywhere", keys("0x7fff"), want("warn nccl: partitions.conf|!Set")},
	})
	testVerdicts(t, adapterNode, []verdict{
		{"UCX finds the full one", site, nil},
		{"there is none to find", keys("0x7fff"), want("warn nccl: partitions.conf")},
	})
}

// routes takes pairs of an interface and its subnet.
func routes(pairs ...string) func(*machine) {
	return func(m *machine) {
		m.add("/proc/net/route", "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\nens0\t0000000A\t0100000A\t0003\t0\t0\t0\t000000FF\nens1\t0000000A\t0100010A\t0003\t0\t0\t0\t000000FF\n")
		for i := 0; i < len(pairs); i += 2 {
			_, network, err := net.ParseCIDR(pairs[i+1])
			m.must(err)
			m.add("/proc/net/route", fmt.Sprintf("%s\t%08X\t00000000\t0001\t0\t0\t0\t%08X\t0\t0\t0\n", pairs[i], binary.NativeEndian.Uint32(network.IP), binary.NativeEndian.Uint32(network.Mask)))
		}
	}
}

func TestSubnetVerdicts(t *testing.T) {
	roce := func(m *machine) {
		for rail := range 2 {
			m.roce(rail, fmt.Sprintf("0000:0000:0000:0000:0000:ffff:0a00:000%d", rail+1))
		}
	}
	shared := all(roce, routes("ens0", "10.0.0.0/24", "ens1", "10.0.0.0/24"))
	ipoib := all(func(m *machine) { m.ipoib(card0, "datagram", "4092") }, routes("ibs1", "10.0.0.0/24", "ibs2", "10.0.0.0/24"))
	const conf = "/proc/sys/net/ipv4/conf/"
	testVerdicts(t, rails, []verdict{
		{"one subnet", shared, want("warn link: ens0, ens1 share the subnet 10.0.0.0/24|arp_ignore")},
		{"one each", all(roce, routes("ens0", "10.0.0.0/28", "ens1", "10.0.0.16/28", "ens0", "169.254.0.0/16", "ens1", "169.254.0.0/16")), nil},
		{"within the management network", all(roce, routes("ens0", "10.0.0.0/24", "eno1", "10.0.0.0/16")), want("warn link: eno1, ens0")},
		{"ARP is set for all", all(shared, set(conf+"all/arp_ignore", "1")), nil},
		{"ARP is set for each", all(shared, set(conf+"ens0/arp_filter", "1"), set(conf+"ens1/arp_ignore", "2")), nil},
		{"ARP is set for one", all(shared, set(conf+"ens0/arp_ignore", "1")), want("warn link: share")},
		{"IPoIB", ipoib, want("info link: ibs1, ibs2 share")},
		{"IPoIB under Lustre", all(ipoib, set("/etc/lnet.conf", "net type: o2ib")), want("warn link: share")},
	})
}

func FuzzSubnets(f *testing.F) {
	f.Add("ens0\t0000000A\t00000000\t0001\t0\t0\t0\t00FFFFFF\n")
	f.Fuzz(func(t *testing.T, table string) {
		for _, s := range parseSubnets(table) {
			if !s.IsValid() || !strings.Contains(table, s.netdev) {
				t.Errorf("invented %+v", s)
			}
		}
	})
}
