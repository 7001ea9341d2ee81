package doctor

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mofedeb/internal/node/doctor/ldso"
	"mofedeb/internal/node/doctor/nccl"
)

// ucxProcess returns what --program loads, or else the MPI on PATH, or else a program that links UCX itself.
func (n *node) ucxProcess() *ldso.Process {
	for _, t := range []*trace{n.program, n.mpi()} {
		if t != nil && library(t.Process, ucxRole.main) != nil {
			return t.Process
		}
	}
	process := n.loader.Bare()
	if process.Open("libucp.so.0", process.Program()) == nil {
		return nil
	}
	return process
}

// ucxSetting looks where UCX does: in the environment, then in ucx.conf from the most personal place on.
func (n *node) ucxSetting(name string) nccl.Setting {
	if value := n.getenv(name); value != "" {
		return nccl.Setting{Name: name, Value: value, Source: "the environment"}
	}
	for _, dir := range []string{n.getenv("UCX_CONFIG_DIR"), n.getenv("HOME"), "/etc/ucx"} {
		for _, line := range uncommented(n.Value(dir + "/ucx.conf")) {
			if line[0] == '[' { // what follows is for some processors only
				break
			} else if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == name {
				return nccl.Setting{Name: name, Value: strings.TrimSpace(value), Source: dir + "/ucx.conf"}
			}
		}
	}
	return nccl.Setting{Name: name}
}

var nameRange = regexp.MustCompile(`^(.*)\[(\d{1,3})-(\d{1,3})\](.*)$`)

// ucxList reads a list that ^ negates, with ranges such as mlx5_[0-3]:1 spelled out.
func ucxList(value string) (names []string, negated bool) {
	value, negated = strings.CutPrefix(value, "^")
	for name := range strings.SplitSeq(value, ",") {
		if match := nameRange.FindStringSubmatch(name); match != nil {
			for i := leadingNumber(match[2]); i <= leadingNumber(match[3]); i++ {
				names = append(names, fmt.Sprint(match[1], int(i), match[4]))
			}
		} else if name != "" {
			names = append(names, strings.TrimPrefix(name, `\`))
		}
	}
	return names, negated
}

// ucxAllows reports whether a list leaves one of the names.
func ucxAllows(value string, wanted ...string) bool {
	names, negated := ucxList(value)
	named := slices.ContainsFunc(names, func(name string) bool { return name == "all" || slices.Contains(wanted, name) })
	return len(names) == 0 || named != negated
}

func checkUCX(_ context.Context, n *node) []Check {
	active := slices.DeleteFunc(n.ports(), func(p port) bool { return !p.active() })
	devices := n.ucxSetting("UCX_NET_DEVICES")
	if len(active) == 0 || n.pluginFabric() != "" {
		names, negated := ucxList(devices.Value)
		if !negated && !n.hasFabric() && slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, ":") }) {
			return []Check{found(Warn, "%s names RDMA ports, and this node has none.", devices).WithRemedy("Remove it from %s for programs that run here.", devices.Source)}
		}
		return nil
	}
	used := slices.DeleteFunc(slices.Clone(active), func(p port) bool { return !ucxAllows(devices.Value, p.String(), p.device) })
	checks := slices.Concat(judgeUCXDevices(n, devices, active, used), judgeUCXTransports(n.ucxSetting("UCX_TLS"), active), judgeMPITransport(n, active))
	index := n.ucxSetting("UCX_IB_GID_INDEX")
	if number, err := strconv.Atoi(index.Value); err == nil {
		checks = append(checks, judgeGIDIndex(n, index, index.Name, number, used)...)
	}
	if direct := n.ucxSetting("UCX_IB_GPU_DIRECT_RDMA"); n.hasGPU() && slices.Contains([]string{"n", "no", "off", "0"}, strings.ToLower(direct.Value)) {
		checks = append(checks, found(Warn, "%s switches GPUDirect RDMA off.", direct).WithRemedy("Remove it from %s.", direct.Source))
	}
	process := n.ucxProcess()
	if process == nil {
		return checks
	}
	ucx := library(process, ucxRole.main)
	if library(process, ucsName) != nil && n.ucxModule(process, "libuct_ib") == "" {
		checks = append(checks, found(Warn, "%s has no InfiniBand module (ucx/libuct_ib.so.0), so it cannot do RDMA and uses TCP.", ucx.Path).
			WithRemedy("Use a UCX that was built with verbs, such as Debian's or mofed-ucx; `ucx_info -d` then lists rc_verbs."))
	}
	if len(checks) == 0 {
		return []Check{found(OK, "No setting keeps %s from RDMA.", ucx.Path)}
	}
	return checks
}

func judgeUCXDevices(n *node, setting nccl.Setting, active, used []port) []Check {
	names, negated := ucxList(setting.Value)
	var absent, interfaces, bare []string
	for _, name := range names {
		switch {
		case negated || name == "all" || slices.ContainsFunc(n.ports(), func(p port) bool { return p.String() == name }):
		case slices.ContainsFunc(n.devices, func(d rdmaDevice) bool { return d.name == name }):
			bare = append(bare, name)
		case n.Exists(path.Join("/sys/class/net", name)):
			interfaces = append(interfaces, name)
		default:
			absent = append(absent, name)
		}
	}
	var check Check
	switch {
	case len(used) == 0 && len(interfaces) > 0:
		check = found(Warn, "%s names only network interfaces, so UCX uses TCP, not RDMA.", setting)
	case len(used) == 0:
		check = found(Fail, "%s selects none of this node's active ports, so UCX cannot reach other nodes over RDMA.", setting)
	case len(absent) > 0:
		check = found(Warn, "%s names %s, which this node lacks.", setting, listFirst(absent))
	case len(bare) > 0:
		check = found(Warn, "%s names %s without a port number, which only the newest UCX accepts.", setting, listFirst(bare))
	default:
		return nil
	}
	return []Check{check.WithRemedy("Remove it, or name the ports as they are here: %s. %s", listFirst(portNames(active)), namesDiffer)}
}

// Each transport that carries RDMA, with the aliases that stand for it.
var (
	verbsTransports = [][]string{{"rc_verbs", "rc_v", "rc", "ib"}, {"ud_verbs", "ud_v", "ud", "ib"}}
	mlx5Transports  = [][]string{{"rc_mlx5", "rc_x", "rc", "ib"}, {"dc_mlx5", "dc_x", "dc", "ib"}, {"ud_mlx5", "ud_x", "ud", "ib"}}
	otherTransport  = regexp.MustCompile(`^(all|self|tcp|mm|sm|shm|posix|sysv|xpmem|knem|cma|srd|cm|rdmacm|sockcm|gdr_copy|gga(_mlx5)?|rc_gda|(cuda|rocm|ze|gaudi|ugni)(_(copy|ipc|gdr|smsg|udt|rdma))?)$`)
)

func judgeUCXTransports(setting nccl.Setting, active []port) []Check {
	usable := verbsTransports
	if slices.ContainsFunc(active, func(p port) bool { return p.pci.isAdapter() && !p.pci.model().mlx4 }) {
		usable = slices.Concat(verbsTransports, mlx5Transports)
	}
	if !slices.ContainsFunc(usable, func(names []string) bool { return ucxAllows(setting.Value, names...) }) {
		return []Check{found(Warn, "%s leaves UCX no RDMA transport that this node has, so between nodes it has TCP at best.", setting).WithRemedy("Remove it from %s, or add rc.", setting.Source)}
	}
	names, _ := ucxList(setting.Value)
	known := slices.Concat(slices.Concat(verbsTransports, mlx5Transports)...)
	strange := slices.DeleteFunc(names, func(name string) bool {
		name = strings.TrimSuffix(name, ":aux")
		return slices.Contains(known, name) || otherTransport.MatchString(name)
	})
	if len(strange) > 0 {
		return []Check{found(Warn, "%s names %s, which UCX 1.20 does not know.", setting, listFirst(strange)).WithRemedy("`ucx_info -d` lists the transports.")}
	}
	return nil
}
