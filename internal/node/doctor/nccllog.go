package doctor

import (
	"cmp"
	"slices"
	"strings"

	"mofedeb/internal/node/doctor/nccl"
)

// judgeNCCLLog answers --nccl-log: what went wrong first, and how each host used the network.
func judgeNCCLLog(n *node, log *nccl.Log) []Check {
	statuses := map[nccl.Severity]Status{nccl.Fatal: Fail, nccl.Suspect: Warn, nccl.Unexplained: Unknown, nccl.Survived: Info}
	var checks []Check
	worst := nccl.Survived
	for _, p := range log.Problems(n.jobCircumstances()) {
		worst = min(worst, p.Severity)
		checks = append(checks, found(statuses[p.Severity], "%s", p.Finding).WithRemedy("%s", p.Remedy).About(cmp.Or(listFirst(p.Hosts), "the job")))
	}
	span := log.Span()
	for _, host := range log.Hosts {
		var check Check
		switch {
		case host.Network == "" || host.Name == "" && slices.ContainsFunc(log.Hosts, func(h *nccl.Host) bool { return h.Name != "" && h.Network != "" }):
			continue
		case span == nccl.OneNode:
			check = found(OK, "the job ran on one node and needed no network; NCCL had chosen %s.", host.Network)
		case span == nccl.UnknownSpan:
			check = found(Unknown, "NCCL chose %s, but the log holds only some of the %d ranks, and none that used the network.", host.Network, log.Ranks).
				WithRemedy("Pass the output of all ranks, joined with cat.")
		case host.OnSockets():
			check = explainSockets(n, log, host)
		default:
			check = judgeGPUDirect(n, log, host)
		}
		if worst == nccl.Fatal && (check.Status == OK || check.Status == Unknown) {
			continue
		} else if worst != nccl.Survived && check.Status == OK {
			check.Status = Info
		}
		checks = append(checks, check.About(cmp.Or(host.Name, "the job")))
	}
	if len(checks) > 0 {
		return checks
	}
	check := found(Unknown, "The log does not say which network NCCL chose.").WithRemedy("Run the job with NCCL_DEBUG=INFO, and keep its standard output.")
	if i := slices.IndexFunc(log.Hosts, func(h *nccl.Host) bool { return h.Warning != "" }); i >= 0 {
		check.Finding += " It warns: " + log.Hosts[i].Warning
	}
	return []Check{check}
}

// jobCircumstances is what this node can say against a cause.
func (n *node) jobCircumstances() (known nccl.Circumstances) {
	ports := n.ncclPorts()
	shm, _ := n.sharedMemorySize()
	for circumstance, holds := range map[nccl.Circumstances]bool{
		nccl.RoCE:        slices.ContainsFunc(ports, port.roce),
		nccl.InfiniBand:  len(ports) > 0 && !slices.ContainsFunc(ports, port.roce),
		nccl.GPURoute:    n.gpuRoute().works(),
		nccl.ConsumerGPU: n.consumerGPU() != "",
		nccl.LargeShm:    shm >= enoughSharedMemory,
	} {
		if holds {
			known |= circumstance
		}
	}
	return known
}

func explainSockets(n *node, log *nccl.Log, host *nccl.Host) Check {
	because := func(reason string) Check {
		return found(Fail, "NCCL fell back to TCP sockets, with neither RDMA nor GPUDirect: %s.", reason)
	}
	fabric := cmp.Or(n.pluginFabric(), map[string]string{"efa": "EFA", "cxi": "Slingshot"}[host.Provider])
	// A launcher may drop lines that another host has already printed, so use the whole
	// log's settings if this host shows no reason of its own.
	settings := host.Settings
	if !host.NoLibrary && !host.NoDevice && host.Warning == "" && len(settings) == 0 {
		settings = log.Settings
	}
	setting, forced := settings.ForcesSockets()
	filter, filtered := settings["NCCL_IB_HCA"]
	fitsThisNode := slices.ContainsFunc(n.ports(), func(p port) bool { return p.active() && nccl.Selects(filter.Value, p.device, p.number) })
	var check Check
	switch {
	case forced && (fabric == "" || setting.Name == "NCCL_NET"):
		check = because(setting.String()+" told it to").WithRemedy("Remove %s from the job's environment and from nccl.conf.", setting.Name)
	case fabric != "" && host.NoPlugin:
		check = because("it found no plugin, and "+fabric+" needs one").WithRemedy("%s", pluginRemedy(fabric))
	case fabric != "":
		check = because("no plugin for "+fabric+" started"+quoted(host.Warning)).WithRemedy("%s", pluginRemedy(fabric))
	case host.NoLibrary:
		check = because("it could not load libibverbs").WithRemedy("`apt install ibverbs-providers` where the job runs: in its image, if it has one.")
	case host.Warning != "" && (host.SawAdapter || !host.NoDevice):
		check = because("its RDMA transport did not start" + quoted(host.Warning)).
			WithRemedy("Run doctor where the job runs. A container needs `--device /dev/infiniband --ulimit memlock=-1`.")
	case host.NoDevice && filtered && !fitsThisNode:
		check = because("it found no active port under " + filter.String()).WithRemedy("Remove NCCL_IB_HCA, or use the names in /sys/class/infiniband.")
	case host.NoDevice:
		check = because("libibverbs showed it no active port" + quoted(host.Warning)).
			WithRemedy("Run doctor where the job runs. A container needs `--device /dev/infiniband` and ibverbs-providers.")
	default:
		check = because("the log does not say why").WithRemedy("Look for NCCL_NET=Socket, and run the job with `NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,NET,ENV`.")
	}
	// The log may come from another machine, so it also counts as evidence of a fabric.
	logShowsFabric := forced || filtered || slices.ContainsFunc(log.Hosts, func(h *nccl.Host) bool {
		return h.SawAdapter || h.Network != "" && !h.OnSockets()
	})
	if fabric == "" && !n.hasFabric() && !logShowsFabric {
		check.Status = Warn
		check.Finding += " That is expected if the job's nodes, like this one, have no fabric."
		check.Remedy += " Slingshot and EFA need the aws-ofi-nccl plugin instead, not MOFED."
	}
	return check
}

func quoted(text string) string {
	if text == "" {
		return ""
	}
	return ` ("` + text + `")`
}

func judgeGPUDirect(n *node, log *nccl.Log, host *nccl.Host) Check {
	network := "RDMA (network " + host.Network + ")"
	if host.GPUDirect > 0 {
		return found(OK, "NCCL used %s, with GPUDirect on %d of %d connections.", network, host.GPUDirect, host.Channels)
	}
	if host.Channels == 0 {
		return found(Unknown, "NCCL chose %s, but the log has no \"via NET\" line to show whether it used GPUDirect.", network).
			WithRemedy("Keep the output of all ranks, until after the job's first collective.")
	}
	because := func(reason string) Check {
		return found(Warn, "NCCL used %s but not GPUDirect, so data was copied through host memory: %s.", network, reason)
	}
	const pair = "Pair each GPU with its nearest adapter (`nvidia-smi topo -m`), or try NCCL_NET_GDR_LEVEL=SYS."
	setting, forbidden := log.Settings.ForbidsGPUDirect()
	switch {
	case forbidden:
		return because(setting.String()+" forbids it").WithRemedy("Remove %s.", setting.Name)
	case n.consumerGPU() != "":
		return because("a consumer GPU such as this node's " + n.consumerGPU() + " has none").AtWorst(Info)
	case host.TooFar:
		return because("GPU and adapter are too far apart on the PCIe bus").WithRemedy(pair)
	case host.NoRoute && !host.HasRoute:
		return because("NCCL found neither dma-buf nor nvidia-peermem").WithRemedy("Run doctor where the job runs, and see its peermem finding.")
	case strings.Contains(host.Network, "Libfabric") || host.Provider != "":
		return because("the plugin did not offer it, or GPU and adapter are too far apart on the PCIe bus").
			WithRemedy("See that libfabric and the plugin were built with CUDA. " + pair)
	case host.HasRoute || n.gpuRoute().works():
		return because("a route to GPU memory is there, so most likely GPU and adapter are too far apart on the PCIe bus").
			WithRemedy(pair + " With NCCL_DEBUG_SUBSYS=INIT,NET,GRAPH the log gives the reason.")
	}
	return because("most likely neither dma-buf nor nvidia-peermem was available").
		WithRemedy("See doctor's peermem finding on that host. With NCCL_DEBUG_SUBSYS=INIT,NET the log gives the reason.")
}
