package kerneltest

import (
	"strings"
	"testing"
)

// lifeCycle installs, upgrades and purges the driver on a kernel that has an ib_core of its own.
func lifeCycle(n *node) {
	clean := n.snapshot()

	out := n.install(ofed, iser)
	n.want(out, "rpcrdma", "nvme-rdma", "ConnectX-3", "mofed-iser-dkms")
	n.want(n.Run("modinfo -k "+n.kernel+" -n ib_core"), "/updates/dkms/")
	n.wantFit(n.kernel, "ib_iser")
	n.wantFoundByName()
	n.want(n.Run("cat /etc/security/limits.d/*"), "* soft memlock unlimited", "* hard memlock unlimited")
	n.want(n.Run("cat /etc/infiniband/openib.conf"), "MLX5_LOAD=yes")
	n.Run("test -e /etc/systemd/system/sysinit.target.wants/openibd.service; rm /etc/systemd/system/sysinit.target.wants/openibd.service")
	if edited := n.Run("dpkg --verify mofed-kernel-utils mofed-kernel-dkms"); edited != "" {
		n.t.Errorf("the install edited its own files:\n%s", edited)
	}

	n.install(nextOFED, nextISER)
	n.Run("test ! -L /etc/systemd/system/sysinit.target.wants/openibd.service; test ! -e /openibd-was-run") // disabled stays disabled
	n.want(n.Run("modinfo -k "+n.kernel+" -F version ib_core"), "24.10")
	n.wantFit(n.kernel, "ib_iser")

	if out := n.Run("apt-get -qy purge 'mofed-*'"); strings.Contains(out, "dpkg: warning") {
		n.t.Errorf("the purge was not clean:\n%s", out)
	}
	n.wantSnapshot(clean)
	n.want(n.Run("modinfo -k "+n.kernel+" -n ib_core"), n.inTreeCore())
}

func nothingToBuild(n *node) {
	n.Run("touch /etc/dkms/no-autoinstall")
	n.want(n.install(ofed), "no-autoinstall exists")
	n.want(n.Run("dkms status"), "mlnx-ofed-kernel/24.04: added")

	n.Run("rm /etc/dkms/no-autoinstall /lib/modules/*/build")
	n.want(n.Run("dpkg -i "+ofed), "no kernel has its headers")
	n.Run("dpkg -r mofed-kernel-dkms mofed-kernel-common mlnx-ofed-kernel-modules; test ! -e /usr/src/ofa_kernel; test ! -e /var/lib/dkms/mlnx-ofed-kernel")
}

func oldAdapter(n *node) {
	n.install(common)
	n.Bind(n.t.TempDir(), "/sys/bus/pci/devices")
	n.Run(`cd /sys/bus/pci/devices
		card() { mkdir "$1"; echo "$2" >"$1/vendor"; echo "$3" >"$1/device"; }
		card 0000:01:00.0 0x15b3 0x1021
		card 0000:02:00.0 0x8086 0x1003`)
	if out := n.Run("dpkg --unpack " + ofed); strings.Contains(out, "WARNING") {
		n.t.Errorf("a ConnectX-7 got a warning:\n%s", out)
	}
	n.Run("echo 0x15b3 >/sys/bus/pci/devices/0000:02:00.0/vendor; touch /etc/dkms/no-autoinstall")
	for _, step := range []string{"dpkg --unpack " + ofed, "dpkg --configure -a"} {
		n.want(n.Run(step), "0000:02:00.0 is a ConnectX-3", "Debian's own driver is the right one")
	}
}

// The vendor's package leaves its header directories behind, whole or not. DOCA's are links.
func vendorLeftovers(n *node) {
	n.install(common)
	n.Run(`cd /usr/src; mkdir -p ofa_kernel/x86_64/` + n.kernel + `/include ofa_kernel/x86_64/5.10.0-1-amd64
		mkdir -p ofa_kernel-dkms/x86_64/6.0.0-1-amd64; ln -s /usr/src/ofa_kernel-dkms/x86_64/6.0.0-1-amd64 ofa_kernel/x86_64
		echo old >ofa_kernel/x86_64/5.10.0-1-amd64/Module.symvers
		update-alternatives --install /usr/src/ofa_kernel/default ofa_kernel_headers /usr/src/ofa_kernel/x86_64/5.10.0-1-amd64 17
		dpkg --unpack ` + ofed)
	if left := n.Run("find /usr/src/ofa_kernel* -mindepth 1 ! -name README"); left != "/usr/src/ofa_kernel/Module.symvers\n" {
		n.t.Errorf("left in /usr/src/ofa_kernel: %q", left)
	}
}

func TestDriverPackages(t *testing.T) {
	t.Parallel()
	n := newNode(t, shelve(t))
	n.then("life cycle", lifeCycle)
	n.then("source fixes", sourceFixes)
	n.then("nothing to build", nothingToBuild)
	n.then("old adapter", oldAdapter)
	n.then("vendor's leftovers", vendorLeftovers)
}
