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
	nodes := map[string]string{}
	for _, file := range n.Glob("/sys/class/infiniband_verbs", "uverbs*/ibdev") {
		nodes[n.Value(file)] = "/dev/infiniband/" + path.Base(path.Dir(file))
	}
	var checks []Check
	for _, device := range n.devices {
		checks = append(checks, judgeDevice(n, nodes[device.name]).about(device.name))
	}
	if slices.ContainsFunc(checks, func(c Check) bool { return c.Status == OK }) {
		for i, device := range n.devices {
			// Schedulers give a container some of the adapters on purpose.
			if n.inContainer() || !slices.ContainsFunc(device.ports, port.active) {
				checks[i] = checks[i].atWorst(Info)
			}
		}
	}
	if len(n.slingshot) > 0 && len(n.Glob("/dev", "cxi*")) == 0 {
		checks = append(checks, found(Fail, "Slingshot is in sysfs, but there is no /dev/cxi0.").withRemedy("Give the container the /dev/cxi* devices."))
	}
	return checks
}

func judgeDevice(n *node, file string) Check {
	if file == "" {
		return found(Fail, "no entry in /sys/class/infiniband_verbs, so programs cannot use it.").withRemedy("On the host, run `modprobe ib_uverbs`.")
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
		return check.withRemedy("Start the container with `--device /dev/infiniband --ulimit memlock=-1`.")
	case errors.Is(err, fs.ErrPermission):
		return check.withRemedy("`apt install rdma-core` for its udev rules, then `udevadm trigger`.")
	}
	return check.withRemedy("Run `udevadm trigger`. In a container, pass `--device /dev/infiniband`.")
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
