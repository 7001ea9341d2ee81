package doctor

import (
	"cmp"
	"slices"

	"mofedeb/internal/node/doctor/nccl"
)

// judgeNCCLLog answers --nccl-log, for each host of the job.
func judgeNCCLLog(n *node, log *nccl.Log) []Check {
	var checks []Check
	for _, host := range log.Hosts {
		var check Check
		switch {
		case host.Network == "":
			continue
		case log.SingleNode():
			check = found(OK, "the job ran on one node and needed no network; NCCL had chosen %s.", host.Network)
		case host.OnSockets():
			check = explainSockets(n, log, host)
		default:
			check = judgeGPUDirect(log, host)
		}
		checks = append(checks, check.about(cmp.Or(host.Name, "the job")))
	}
	if len(checks) > 0 {
		return checks
	}
	check := found(Unknown, "The log does not say which network NCCL chose.").withRemedy("Run the job with NCCL_DEBUG=INFO, and keep its standard output.")
	if i := slices.IndexFunc(log.Hosts, func(h *nccl.Host) bool { return h.Warning != "" }); i >= 0 {
		check.Finding += " It warns: " + log.Hosts[i].Warning
	}
	return []Check{check}
}

func explainSockets(n *node, log *nccl.Log, host *nccl.Host) Check {
	because := func(reason string) Check {
		return found(Fail, "NCCL fell back to TCP sockets, with neither RDMA nor GPUDirect: %s.", reason)
	}
	fabric := cmp.Or(n.pluginFabric(), map[string]string{"efa": "EFA", "cxi": "Slingshot"}[host.Provider])
	setting, forced := log.Settings.ForcesSockets()
	filter, filtered := log.Settings["NCCL_IB_HCA"]
	var check Check
	switch {
	case forced && (fabric == "" || setting.Name == "NCCL_NET"):
		check = because(setting.String()+" told it to").withRemedy("Remove %s from the job's environment and from nccl.conf.", setting.Name)
	case fabric != "" && host.NoPlugin:
		check = because("it found no plugin, and "+fabric+" needs one").withRemedy("%s", pluginRemedy(fabric))
	case fabric != "":
		check = because("no plugin for "+fabric+" started"+quoted(host.Warning)).withRemedy("%s", pluginRemedy(fabric))
	case host.NoLibrary:
		check = because("it could not load libibverbs").withRemedy("`apt install ibverbs-providers` where the job runs: in its image, if it has one.")
	case host.Warning != "":
		check = because("its RDMA transport did not start" + quoted(host.Warning)).
			withRemedy("Run doctor where the job runs. A container needs `--device /dev/infiniband --ulimit memlock=-1`.")
	case host.NoDevice && filtered:
		check = because("it found no active port under " + filter.String()).withRemedy("Remove NCCL_IB_HCA, or use the names in /sys/class/infiniband.")
	case host.NoDevice:
		check = because("libibverbs showed it no active port").
			withRemedy("Run doctor where the job runs. A container needs `--device /dev/infiniband` and ibverbs-providers.")
	default:
		check = because("the log does not say why").withRemedy("Run the job with `NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,NET,ENV`.")
	}
	// The log may come from another machine, so it can vouch for a fabric too.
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

func quoted(warning string) string {
	if warning == "" {
		return ""
	}
	return ` ("` + warning + `")`
}

func judgeGPUDirect(log *nccl.Log, host *nccl.Host) Check {
	network := "RDMA (network " + host.Network + ")"
	if host.GPUDirect > 0 {
		return found(OK, "NCCL used %s, with GPUDirect on %d of %d connections.", network, host.GPUDirect, host.Channels)
	}
	if host.Channels == 0 {
		return found(Unknown, "NCCL chose %s, but the log has no \"via NET\" line to show whether it used GPUDirect.", network).
			withRemedy("Keep the log until after the job's first collective.")
	}
	because := func(reason string) Check {
		return found(Warn, "NCCL used %s but not GPUDirect, so data was copied through host memory: %s.", network, reason)
	}
	if setting, forbidden := log.Settings.ForbidsGPUDirect(); forbidden {
		return because(setting.String()+" forbids it").withRemedy("Remove %s.", setting.Name)
	}
	if host.TooFar {
		return because("GPU and adapter are too far apart on the PCIe bus").
			withRemedy("Pair each GPU with its nearest adapter (`nvidia-smi topo -m`), or try NCCL_NET_GDR_LEVEL=SYS.")
	}
	return because("most likely neither nvidia-peermem nor dma-buf was available").
		withRemedy("See doctor's peermem finding on that host. With NCCL_DEBUG_SUBSYS=INIT,NET the log gives the reason.")
}
