package doctor

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/node/doctor/nccl"
)

const namesDiffer = "Debian calls a device ibp59s0 where the vendor says mlx5_0."

func (n *node) readNCCLSettings() nccl.Settings {
	settings := nccl.Settings{}
	settings.Add("the environment", n.env)
	for _, file := range []string{cmp.Or(n.getenv("NCCL_CONF_FILE"), n.getenv("HOME")+"/.nccl.conf"), "/etc/nccl.conf"} {
		settings.Add(file, strings.Split(n.Value(n.loader.Absolute(file)), "\n"))
	}
	return settings
}

func (n *node) ncclSelects(p port) bool {
	return nccl.Selects(n.ncclSettings()["NCCL_IB_HCA"].Value, p.device, p.number)
}

// ncclPorts returns those that NCCL would use.
func (n *node) ncclPorts() []port {
	return slices.DeleteFunc(n.ports(), func(p port) bool { return !p.active() || !n.ncclSelects(p) })
}

// settingThatNames returns the variable that asks for a port by its whole name, or "".
func (n *node) settingThatNames(p port) string {
	for _, setting := range []nccl.Setting{n.ncclSettings()["NCCL_IB_HCA"], n.ucxSetting("UCX_NET_DEVICES")} {
		names, negated := ucxList(strings.TrimPrefix(setting.Value, "="))
		if !negated && (slices.Contains(names, p.String()) || slices.Contains(names, p.device) && p.number == 1) {
			return setting.Name
		}
	}
	return ""
}

func portNames(ports []port) []string {
	names := make([]string, len(ports))
	for i, p := range ports {
		names[i] = p.String()
	}
	return names
}

func checkNCCLSettings(_ context.Context, n *node) []Check {
	settings := n.ncclSettings()
	checks := slices.Concat(judgeInterfaces(n, settings), judgeNamedFiles(n, settings))
	if !n.hasFabric() {
		return checks
	}
	// A plugin does not need NCCL's own InfiniBand transport, so sites switch that off.
	if setting, ok := settings.ForcesSockets(); ok && (n.pluginFabric() == "" || setting.Name == "NCCL_NET") {
		checks = append(checks, found(Warn, "%s makes NCCL use TCP sockets instead of RDMA.", setting).WithRemedy("Remove it from %s.", setting.Source))
	} else if n.pluginFabric() == "" {
		checks = append(checks, judgeAdapterFilter(n, settings["NCCL_IB_HCA"])...)
	}
	if setting, ok := settings.ForbidsGPUDirect(); ok && n.consumerGPU() == "" {
		checks = append(checks, found(Warn, "%s switches GPUDirect RDMA off.", setting).WithRemedy("Remove it from %s.", setting.Source))
	}
	if index, ok := settings.Number("NCCL_IB_GID_INDEX"); ok && index >= 0 {
		checks = append(checks, judgeGIDIndex(n, settings["NCCL_IB_GID_INDEX"], "NCCL_IB_GID_INDEX", int(index), n.ncclPorts())...)
	} else {
		checks = append(checks, judgeGIDSearch(n, settings)...)
	}
	checks = append(checks, judgePartition(n, settings)...)
	// If the log shows a failed job, an "ok" for this shell's settings would mislead.
	if len(checks) == 0 && !n.hasLog && (n.hasGPU() || len(settings) > 0) {
		return []Check{found(OK, "No setting keeps NCCL from RDMA or GPUDirect.")}
	}
	return checks
}

// judgeAdapterFilter holds NCCL_IB_HCA against the node's ports.
func judgeAdapterFilter(n *node, filter nccl.Setting) []Check {
	active, used := slices.DeleteFunc(n.ports(), func(p port) bool { return !p.active() }), n.ncclPorts()
	remedy := "Remove it, or name the ports as they are here: " + listFirst(portNames(active)) + ". " + namesDiffer
	if len(active) > 0 && len(used) == 0 {
		return []Check{found(Fail, "%s selects none of the active ports, so NCCL falls back to sockets.", filter).WithRemedy("%s", remedy)}
	}
	var checks []Check
	var absent, unasked []string
	entries, exact := strings.CutPrefix(filter.Value, "=")
	for entry := range strings.SplitSeq(entries, ",") {
		if entry == "" || strings.HasPrefix(entries, "^") {
			continue
		}
		name, _, _ := strings.Cut(entry, ":")
		selected := slices.DeleteFunc(n.ports(), func(p port) bool {
			return !nccl.Selects(filter.Value[:len(filter.Value)-len(entries)]+entry, p.device, p.number)
		})
		if len(selected) == 0 && len(active) > 0 {
			absent = append(absent, entry)
		}
		for _, p := range selected {
			if !exact && p.active() && !nccl.Selects("="+entries, p.device, p.number) && n.Exists("/sys/class/infiniband/"+name) {
				unasked = append(unasked, p.String())
			}
		}
	}
	if len(absent) > 0 {
		checks = append(checks, found(Warn, "%s names %s, which this node lacks, so NCCL has fewer rails than intended.", filter, listFirst(absent)).WithRemedy("%s", remedy))
	}
	if len(unasked) > 0 {
		checks = append(checks, found(Warn, "%s also selects %s, since NCCL matches the beginning of a name.", filter, listFirst(unasked)).WithRemedy("Put = before the list: NCCL_IB_HCA==%s.", entries))
	}
	if n.hasGPU() && slices.ContainsFunc(used, port.roce) && slices.ContainsFunc(used, port.infiniBand) {
		checks = append(checks, found(Info, "NCCL may use both InfiniBand and RoCE ports here, and fails if it pairs one of each.").WithRemedy("If it does, list the ports of one kind in NCCL_IB_HCA."))
	}
	return checks
}

// judgeNamedFiles finds the files that NCCL is told to read, and would silently go without.
func judgeNamedFiles(n *node, settings nccl.Settings) []Check {
	var checks []Check
	for _, name := range []string{"NCCL_CONF_FILE", "NCCL_TOPO_FILE", "NCCL_GRAPH_FILE", "NCCL_IBVERBS_LIB"} {
		if file := settings[name].Value; path.IsAbs(file) && !n.Exists(file) {
			checks = append(checks, found(Warn, "%s names a file that is not here.", settings[name]).WithRemedy("Correct it, or mount the file into the job's container."))
		}
	}
	return checks
}
