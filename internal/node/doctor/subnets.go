package doctor

import (
	"context"
	"encoding/binary"
	"math/bits"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A subnet is one that an interface reaches without a router.
type subnet struct {
	netip.Prefix
	netdev string
}

// parseSubnets reads /proc/net/route, whose addresses are words in the machine's byte order.
func parseSubnets(table string) []subnet {
	var subnets []subnet
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 8 || strings.Trim(fields[2], "0") != "" {
			continue
		}
		destination, _ := strconv.ParseUint(fields[1], 16, 32)
		mask, _ := strconv.ParseUint(fields[7], 16, 32)
		address := netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, uint32(destination))))
		if length := bits.OnesCount64(mask); length > 0 && length < 32 && !address.IsLinkLocalUnicast() {
			subnets = append(subnets, subnet{netip.PrefixFrom(address, length), fields[0]})
		}
	}
	return subnets
}

// checkSubnets finds rails that share an IP subnet. By default Linux answers ARP for any of its
// addresses on any interface, so peers learn one port's hardware address for all.
func checkSubnets(_ context.Context, n *node) []Check {
	rails := map[string]Status{}
	for _, dir := range n.ipoibInterfaces() {
		// On InfiniBand only rdma_cm goes by IP addresses. Storage uses it; NCCL and MPI do not.
		if rails[path.Base(dir)] = Info; slices.ContainsFunc(consumers(), func(c consumer) bool { return n.moduleUsers()[c.module] != "" && c.module != "cifs" }) {
			rails[path.Base(dir)] = Warn
		}
	}
	for _, p := range n.ncclPorts() {
		if p.roce() {
			rails[n.interfaceOf(p)] = Warn
		}
	}
	answersForOthers := func(s subnet) bool {
		return !slices.ContainsFunc([]string{"all/arp_ignore", "all/arp_filter", s.netdev + "/arp_ignore", s.netdev + "/arp_filter"}, func(setting string) bool {
			return leadingNumber(n.Value("/proc/sys/net/ipv4/conf/"+setting)) > 0
		})
	}
	subnets := parseSubnets(n.Value("/proc/net/route"))
	var checks []Check
	for _, rail := range subnets {
		if rails[rail.netdev] == "" {
			continue
		}
		sharing := slices.DeleteFunc(slices.Clone(subnets), func(s subnet) bool { return !s.Overlaps(rail.Prefix) })
		if !slices.ContainsFunc(sharing, func(s subnet) bool { return s.netdev != rail.netdev && answersForOthers(s) }) {
			continue
		}
		var names []string
		for _, s := range sharing {
			names = append(names, s.netdev)
		}
		slices.Sort(names)
		checks = append(checks, found(rails[rail.netdev], "%s share the subnet %s, and each answers ARP for all, so one port can get the traffic of the others.", listFirst(slices.Compact(names)), rail.Prefix).
			WithRemedy("Give each rail a subnet of its own. Or set net.ipv4.conf.all.arp_ignore=1 and arp_announce=2, with a routing rule for each address."))
	}
	return checks
}
