package doctor

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"

	"mofedeb/internal/node/doctor/nccl"
)

func (n *node) ncclSettings() nccl.Settings {
	settings := nccl.Settings{}
	settings.Add("the environment", n.env)
	for _, file := range []string{cmp.Or(n.getenv("NCCL_CONF_FILE"), n.getenv("HOME")+"/.nccl.conf"), "/etc/nccl.conf"} {
		settings.Add(file, strings.Split(n.Value(n.loader.Absolute(file)), "\n"))
	}
	return settings
}

func checkNCCLSettings(_ context.Context, n *node) []Check {
	if !n.hasFabric() {
		return nil
	}
	settings := n.ncclSettings()
	var checks []Check
	// A plugin does not need NCCL's own InfiniBand transport, so sites switch that off.
	if setting, ok := settings.ForcesSockets(); ok && (n.pluginFabric() == "" || setting.Name == "NCCL_NET") {
		checks = append(checks, found(Warn, "%s makes NCCL use TCP sockets instead of RDMA.", setting).withRemedy("Remove it from %s.", setting.Source))
	}
	if setting, ok := settings.ForbidsGPUDirect(); ok {
		checks = append(checks, found(Warn, "%s switches GPUDirect RDMA off.", setting).withRemedy("Remove it from %s.", setting.Source))
	}
	if check, ok := judgeAdapterFilter(n, settings); ok {
		checks = append(checks, check)
	}
	if len(checks) == 0 && (n.hasGPU() || len(settings) > 0) {
		return []Check{found(OK, "No setting keeps NCCL from RDMA or GPUDirect.")}
	}
	return checks
}

// judgeAdapterFilter reports an NCCL_IB_HCA that leaves none of the node's active ports.
func judgeAdapterFilter(n *node, settings nccl.Settings) (Check, bool) {
	filter, set := settings["NCCL_IB_HCA"]
	var active []string
	for _, p := range n.ports() {
		if p.active() {
			if !set || nccl.Selects(filter.Value, p.device, p.number) {
				return Check{}, false
			}
			active = append(active, p.String())
		}
	}
	return found(Fail, "%s selects none of the active ports (%s), so NCCL falls back to sockets.", filter, listFirst(active)).
		withRemedy("Remove it, or name those ports. Debian calls a device ibp59s0 where the vendor says mlx5_0."), len(active) > 0
}

func pluginRemedy(fabric string) string {
	return "MOFED is not the cure on " + fabric + ". Install the aws-ofi-nccl plugin, built for the host's libfabric, and put libnccl-net.so in LD_LIBRARY_PATH."
}

// checkNCCLPlugin leaves InfiniBand and RoCE alone: NCCL needs no plugin there.
func checkNCCLPlugin(_ context.Context, n *node) []Check {
	fabric := n.pluginFabric()
	if fabric == "" || !n.hasGPU() {
		return nil
	}
	names := []string{"libnccl-net.so"}
	if choice := n.ncclSettings()["NCCL_NET_PLUGIN"].Value; choice != "" {
		names = nil
		for name := range strings.SplitSeq(choice, ",") {
			names = append(names, name, "libnccl-net-"+name+".so")
		}
	}
	process := n.loader.Bare()
	for _, name := range names {
		if plugin := process.Open(name, process.Program()); plugin != nil {
			return append(missingLibraries(process, Warn), found(OK, "The plugin for %s is %s.", fabric, plugin.Path))
		}
	}
	return []Check{found(Warn, "NCCL needs a plugin for %s, and the loader finds no %s, so it falls back to sockets.", fabric, names[len(names)-1]).withRemedy("%s", pluginRemedy(fabric))}
}

var sharedMemoryMount = regexp.MustCompile(`(?m)^\S+ /dev/shm tmpfs (?:\S*,size=(\d+)k)?`)

func checkSharedMemory(_ context.Context, n *node) []Check {
	if !n.inContainer() || !n.hasFabric() || !n.hasGPU() {
		return nil
	}
	mounts, err := n.Text("/proc/mounts")
	if err != nil {
		return []Check{unreadable(err)}
	}
	// The last mount is the visible one. Without a size, it may take half of the memory.
	if all := sharedMemoryMount.FindAllStringSubmatch(mounts, -1); len(all) > 0 {
		if kib, _ := strconv.ParseUint(all[len(all)-1][1], 10, 54); kib > 0 && kib<<10 < 1<<30 {
			return []Check{found(Warn, "/dev/shm has %s, too little for NCCL's buffers.", size(kib<<10)).withRemedy("Start the container with `--shm-size 1g` or `--ipc host`.")}
		}
	}
	return nil
}
