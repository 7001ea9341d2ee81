package doctor

import (
	"cmp"
	"fmt"
	"math/bits"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"mofedeb/internal/node/doctor/nccl"
)

// A gid is a filled entry of a RoCE port's table: one of its interface's addresses, in one version of the protocol.
type gid struct {
	index   int
	address netip.Addr
	v2      bool
	netdev  string
}

func (g gid) routable() bool { return !g.address.IsLinkLocalUnicast() || g.address.Is4() }

func (g gid) String() string {
	version := "RoCE v1"
	if g.v2 {
		version = "RoCE v2"
	}
	return fmt.Sprintf("%s, %s", g.address, version)
}

func (n *node) hasGIDTable(p port) bool { return p.roce() && n.Exists(p.dir+"/gids/0") }

// gids leaves out the empty entries, and so those of other network namespaces.
func (n *node) gids(p port) []gid { return n.gidTables()[p.dir] }

func (n *node) readGIDTables() map[string][]gid {
	tables := map[string][]gid{}
	for _, p := range slices.DeleteFunc(n.ports(), func(p port) bool { return !p.roce() }) {
		names, _ := n.List(p.dir + "/gids")
		for _, name := range names {
			address, err := netip.ParseAddr(n.Value(p.dir + "/gids/" + name))
			if err != nil || address.IsUnspecified() || address == netip.MustParseAddr("fe80::") {
				continue
			}
			index, _ := strconv.Atoi(name)
			v2 := !strings.HasSuffix(n.Value(p.dir+"/gid_attrs/types/"+name), "v1")
			tables[p.dir] = append(tables[p.dir], gid{index, address.Unmap(), v2, n.Value(p.dir + "/gid_attrs/ndevs/" + name)})
		}
		slices.SortFunc(tables[p.dir], func(a, b gid) int { return a.index - b.index })
	}
	return tables
}

// bestGID is the entry that NCCL 2.21 and later would choose: RoCE v2, on IPv4 if there is one.
func (n *node) bestGID(p port) (gid, bool) {
	usable := slices.DeleteFunc(slices.Clone(n.gids(p)), func(g gid) bool { return !g.v2 || !g.routable() })
	if len(usable) == 0 {
		return gid{}, false
	}
	return usable[max(0, slices.IndexFunc(usable, func(g gid) bool { return g.address.Is4() }))], true
}

// interfaceOf returns the network interface that carries a RoCE port, or "".
func (n *node) interfaceOf(p port) string {
	if best, ok := n.bestGID(p); ok && best.netdev != "" {
		return best.netdev
	}
	for _, g := range n.gids(p) {
		return g.netdev
	}
	if dirs := n.Glob(p.pci.dir, "net/*"); p.pci.dir != "" && len(dirs) == 1 {
		return path.Base(dirs[0])
	}
	return ""
}

// roceMTU returns the interface's MTU, and the largest RDMA packet that fits into it, as the kernel reckons.
func (n *node) roceMTU(p port) (interfaceMTU, packet int) {
	const headers, smallest, largest = 96, 256, 4096
	interfaceMTU, _ = strconv.Atoi(n.Value("/sys/class/net/" + n.interfaceOf(p) + "/mtu"))
	if !p.roce() || interfaceMTU < headers+smallest {
		return 0, 0
	}
	return interfaceMTU, min(largest, 1<<(bits.Len(uint(interfaceMTU-headers))-1))
}

// judgeRoCE checks an active port. It warns only if jobs would use that port.
func judgeRoCE(n *node, p port) []Check {
	if !p.roce() {
		return nil
	}
	checks := slices.Concat(judgeAddress(n, p), judgeMTU(n, p))
	for i := range checks {
		if !n.ncclSelects(p) && n.settingThatNames(p) == "" {
			checks[i].Status = Info
		}
	}
	return checks
}

func judgeAddress(n *node, p port) []Check {
	if _, ok := n.bestGID(p); ok || !n.hasGIDTable(p) {
		return nil
	}
	var usable []string
	for _, other := range n.ports() {
		if _, ok := n.bestGID(other); other.active() && (ok || other.infiniBand()) {
			usable = append(usable, other.device)
		}
	}
	remedy := "Give " + cmp.Or(n.interfaceOf(p), "its interface") + " an IP address"
	check := found(Warn, "its GID table holds no RoCE v2 entry with an IP address, so it reaches no peer beyond its own switch, and rdma_cm none at all.")
	if len(n.gids(p)) == 0 {
		remedy = "Move its interface into this network namespace, or use the host's network"
		check = found(Warn, "it has no GID here: its interface is in another network namespace, such as another pod's. NCCL and UCX can still pick it, and then fail.")
	}
	if len(usable) > 0 {
		remedy = "Keep jobs to the ports that work, with NCCL_IB_HCA==" + strings.Join(slices.Compact(usable), ",") + ". Or: " + remedy
		// Unused virtual functions are normal on hosts of virtual machines or pods, and in containers that cannot open them.
		if !n.hasGPU() || n.openDevice(n.verbsNode(p.device)) != nil || !n.inContainer() && p.pci.isVirtual() {
			check.Status = Info
		}
	}
	return []Check{check.WithRemedy("%s.", remedy)}
}

func judgeMTU(n *node, p port) []Check {
	mtu, packet := n.roceMTU(p)
	if packet == 0 || packet == 4096 {
		return nil
	}
	check := found(Info, "the MTU of %d on %s holds RDMA packets to %d bytes, which costs some bandwidth.", mtu, n.interfaceOf(p), packet).
		WithRemedy("If the switches pass jumbo frames, `ip link set %s mtu 9000`, and the same on every host.", n.interfaceOf(p))
	for _, other := range n.siblings(p) {
		if otherMTU, otherPacket := n.roceMTU(other); other.active() && other.rate == p.rate && otherPacket > packet {
			check.Status = Warn
			check.Finding += fmt.Sprintf(" %s has %d, and ends that differ can break a job.", other, otherMTU)
			break
		}
	}
	return []Check{check}
}

// judgeGIDIndex checks a variable that sets the GID index against each RoCE port that it applies to.
func judgeGIDIndex(n *node, setting fmt.Stringer, name string, index int, ports []port) []Check {
	var checks []Check
	for _, p := range ports {
		if len(n.gids(p)) == 0 { // the link check says why
			continue
		}
		best, hasBest := n.bestGID(p)
		remedy := "Give the port's interface an IP address, and unset " + name + "."
		if hasBest {
			remedy = fmt.Sprintf("Unset %s, since indexes differ between ports, hosts and pods. If it must be set, this port's is %d.", name, best.index)
		}
		var check Check
		switch at := slices.IndexFunc(n.gids(p), func(g gid) bool { return g.index == index }); {
		case at < 0:
			check = found(Fail, "%s names an empty entry of the GID table, so connections cannot be set up.", setting)
		case hasBest && (!n.gids(p)[at].v2 || !n.gids(p)[at].routable()):
			check = found(Warn, "%s names a GID that no router passes (%s).", setting, n.gids(p)[at])
		default:
			continue
		}
		checks = append(checks, check.WithRemedy("%s", remedy).About(p.String()))
	}
	return checks
}

// judgeGIDSearch follows NCCL's own search, which falls back to entry 0 without a word.
func judgeGIDSearch(n *node, settings nccl.Settings) []Check {
	family := cmp.Or(settings["NCCL_IB_ADDR_FAMILY"].Value, "AF_INET")
	wanted := "NCCL_IB_ADDR_FAMILY=" + family
	addresses, err := netip.ParsePrefix(settings["NCCL_IB_ADDR_RANGE"].Value)
	if err == nil {
		wanted += " and NCCL_IB_ADDR_RANGE=" + addresses.String()
	}
	fits := func(g gid) bool {
		return g.routable() && g.address.Is6() == (family == "AF_INET6") && (err != nil || addresses.Contains(g.address))
	}
	var checks []Check
	for _, p := range n.ncclPorts() {
		if best, ok := n.bestGID(p); ok && n.hasGPU() && !slices.ContainsFunc(n.gids(p), fits) {
			checks = append(checks, found(Warn, "no GID fits %s, so NCCL takes one that no router passes.", wanted).
				WithRemedy("Make those settings fit the port's address, %s, or leave the port out with NCCL_IB_HCA.", best.address).About(p.String()))
		}
	}
	return checks
}
