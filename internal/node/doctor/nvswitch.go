package doctor

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"mofedeb/internal/debian/system"
	"mofedeb/internal/node/doctor/rootfs"
)

// findSwitchSlots finds the ConnectX on the board of an HGX B200 or later, through which the fabric manager programs
// the NVSwitches. NVIDIA marks it in its product data, which only root can read. Others know it by its shape:
// four functions, where the card itself has only two PCIe lanes.
func findSwitchSlots(tree rootfs.Tree, h hardware) []string {
	var slots []string
	for _, d := range h.adapters {
		if !d.model().ndr {
			continue
		}
		functions := slices.DeleteFunc(slices.Clone(h.adapters), func(other pciDevice) bool { return other.slot() != d.slot() })
		data, err := tree.Read(d.dir + "/vpd")
		if bytes.Contains(data, []byte("SMDL=SW_MNG")) || err != nil && len(functions) == 4 && tree.Value(d.dir+"/max_link_width") == "2" {
			slots = append(slots, d.slot())
		}
	}
	return slots
}

// checkFabricManager judges the ports that lead to the NVSwitches. Only NVIDIA's fabric manager can configure them.
func checkFabricManager(_ context.Context, n *node) []Check {
	ports := slices.DeleteFunc(n.allPorts(), func(p port) bool { return !n.leadsToNVSwitch(p) })
	if len(ports) == 0 {
		return nil
	}
	packages, _ := n.packages()
	installed := len(namesOf(packages, func(p system.Package) bool { return strings.HasPrefix(p.Name, "nvidia-fabricmanager") })) > 0
	visible := !n.inContainer() && !strings.Contains(n.Value("/proc/mounts"), "hidepid=")
	var check Check
	switch {
	case !slices.ContainsFunc(ports, port.active):
		check = found(Fail, "these ports lead to the NVSwitches, and none is active: the fabric manager has not configured them, so CUDA cannot start.")
	case installed && visible && len(n.processes()["nv-fabricmanage"]) == 0: // the kernel cuts the name
		check = found(Warn, "these ports lead to the NVSwitches, and the fabric manager has stopped, so new CUDA jobs may not start.")
	default:
		return []Check{found(OK, "these ports lead to the NVSwitches, and carry no job's data.").About(listFirst(portNames(ports)))}
	}
	var steps []string
	if !n.Exists("/sys/class/infiniband_mad") {
		steps = append(steps, "Its nvlsm needs ib_umad. "+n.loadAtBoot("ib_umad"))
	}
	switch {
	case n.inContainer():
		steps = append(steps, "On the host:")
	case !installed:
		steps = append(steps, "Install nvidia-fabricmanager, in the GPU driver's version, and nvlsm, from NVIDIA's repository.")
	case !n.installed("nvlsm"):
		steps = append(steps, "Install nvlsm from NVIDIA's repository.")
	}
	steps = append(steps, "`systemctl restart nvidia-fabricmanager`; if it stops, `journalctl -u nvidia-fabricmanager` says why.")
	return []Check{check.WithRemedy("%s", strings.Join(steps, " ")).About(listFirst(portNames(ports)))}
}
