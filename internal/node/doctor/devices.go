package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
)

// checkDevices really opens each device node: a container can see an adapter
// in sysfs, and even have its node, and still be denied it.
func checkDevices(_ context.Context, n *node) []Check {
	var checks []Check
	for _, device := range n.devices {
		checks = append(checks, judgeDevice(n, n.verbsNode(device.name)).About(device.name))
	}
	if slices.ContainsFunc(checks, func(c Check) bool { return c.Status == OK }) {
		for i, device := range n.devices {
			// Schedulers give a container some of the adapters on purpose.
			if n.inContainer() || !slices.ContainsFunc(device.ports, port.active) {
				checks[i] = checks[i].AtWorst(Info)
			}
		}
	}
	if len(n.slingshot) > 0 && len(n.Glob("/dev", "cxi*")) == 0 {
		checks = append(checks, found(Fail, "Slingshot is in sysfs, but there is no /dev/cxi0.").WithRemedy("Give the container the /dev/cxi* devices."))
	}
	return checks
}

// verbsNode returns the node through which programs reach a device, or "".
func (n *node) verbsNode(device string) string {
	for _, file := range n.Glob("/sys/class/infiniband_verbs", "uverbs*/ibdev") {
		if n.Value(file) == device {
			return "/dev/infiniband/" + path.Base(path.Dir(file))
		}
	}
	return ""
}

// checkSharedNodes checks the device nodes that only some programs need. It warns only if such programs seem to be in use.
func checkSharedNodes(_ context.Context, n *node) []Check {
	var checks []Check
	missing := func(needed bool, module, class, text string) {
		check := found(Info, "%s", text).WithRemedy("%s", n.loadAtBoot(module))
		if n.Exists(class) {
			check.Remedy = "Run `udevadm trigger`. In a container, pass all of `--device /dev/infiniband`."
		}
		if needed {
			check.Status = Warn
		}
		checks = append(checks, check)
	}
	usable := slices.DeleteFunc(n.ports(), func(p port) bool {
		return p.pci.isEFA() || n.verbsNode(p.device) == "" || !n.Exists(n.verbsNode(p.device))
	})
	if len(usable) > 0 && n.openDevice("/dev/infiniband/rdma_cm") != nil {
		process := n.loader.Bare()
		needed := process.Open("librdmacm.so.1", process.Program()) != nil || slices.ContainsFunc(usable, func(p port) bool { return p.roce() && p.active() && p.pci.isAdapter() })
		missing(needed, "rdma_ucm", "/sys/class/misc/rdma_cm", "/dev/infiniband/rdma_cm does not open, so programs that connect through librdmacm fail, and Kubernetes' RDMA plugin offers no device. NCCL does not need it.")
	}
	// Only root may open these.
	if slices.ContainsFunc(usable, port.infiniBand) && len(n.Glob("/dev/infiniband", "umad*")) == 0 {
		needed := !n.inContainer() && (n.installedManager() != "" || n.installed("infiniband-diags") || n.installed("mofed-infiniband-diags"))
		missing(needed, "ib_umad", "/sys/class/infiniband_mad", "There is no /dev/infiniband/umad0, which opensm, ibstat and the other fabric tools need. Jobs do not.")
	}
	return checks
}

func judgeDevice(n *node, file string) Check {
	if file == "" {
		return found(Fail, "no entry in /sys/class/infiniband_verbs, so programs cannot use it.").WithRemedy("%s", n.loadAtBoot("ib_uverbs"))
	}
	err := n.openDevice(file)
	if err == nil {
		return found(OK, "the device node opens.")
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	check := found(Fail, "sysfs shows it, but %s does not open (%v), so programs find no device.", file, err)
	switch {
	case n.inContainer():
		return check.WithRemedy("Start the container with `--device /dev/infiniband --ulimit memlock=-1`.")
	case errors.Is(err, fs.ErrPermission) && n.installed("rdma-core"):
		return check.WithRemedy("Run `udevadm trigger`, and look for a udev rule or a device cgroup that overrides rdma-core's mode 0666.")
	case errors.Is(err, fs.ErrPermission):
		return check.WithRemedy("`apt install rdma-core` for its udev rules, then `udevadm trigger`.")
	}
	return check.WithRemedy("Run `udevadm trigger`. In a container, pass `--device /dev/infiniband`.")
}

func (n *node) openDevice(file string) error {
	host, err := n.Host(file)
	if err != nil || !n.Live() { // another tree's device numbers mean nothing here
		return err
	}
	device, err := os.OpenFile(host, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	return device.Close()
}
