//go:build full

package kerneltest

import (
	"strings"
	"testing"
)

func ofedFirst(n *node) {
	if out := n.install(ofed, iser, peermem); strings.Contains(out, "mofed-peermem: ") || strings.Contains(out, "WARNING: 0000:") {
		n.t.Errorf("with no GPU and no adapter, the install was not quiet:\n%s", out)
	}
	n.install(gpu)
	first := n.wantGood(n.kernel)

	n.Run(addKernel)
	second := n.secondKernel()
	n.wantGood(second)
	n.wantFit(second, "ib_iser")

	n.want(n.install(nextOFED, nextISER), "built against another OFED")
	for _, kernel := range []string{n.kernel, second} {
		if n.wantGood(kernel) == first {
			n.t.Error("the upgrade kept the CRC, so this proves nothing")
		}
		n.wantFit(kernel, "ib_iser")
	}
	if status := n.Run("dkms status"); strings.Contains(status, "24.04") {
		n.t.Errorf("the old release is still there:\n%s", status)
	}

	// What the removal of a kernel image runs.
	n.Run("run-parts --arg=" + second + " /etc/kernel/prerm.d")
	n.Run("cd /usr/src/ofa_kernel; test ! -e x86_64/" + second + "; cmp default/Module.symvers x86_64/" + n.kernel + "/Module.symvers")
}

func oneRun(n *node) {
	n.install(gpu, ofed, peermem)
	n.wantGood(n.kernel)
}

func ofedUnpacked(n *node) {
	n.install(common)
	n.Run("dpkg --unpack " + ofed + " " + peermem + "; dpkg -i " + gpu)
	n.wantGPUDriver(n.kernel)
	n.Run("dpkg --configure -a")
	n.wantGood(n.kernel)
}

func ofedFailed(n *node) {
	n.Run("touch /etc/standin/break-ofed-" + n.kernel)
	log := "/var/log/mofed-kernel-dkms/mlnx-ofed-kernel-" + n.kernel + ".log"
	n.want(n.fail("apt-get -qy install "+ofed+" "+peermem), "FAILED for "+n.kernel, log)
	n.want(string(n.ReadFile(log)), "the stand-in driver does not support this kernel")
	n.Run("test ! -e /usr/src/ofa_kernel/x86_64/" + n.kernel + "; dpkg -i " + gpu)
	n.wantGPUDriver(n.kernel)
	// Also what a build leaves if it is killed while it signs.
	n.Run("mkdir -p /var/lib/dkms/mlnx-ofed-kernel/24.04/" + n.kernel + "/x86_64/log")
	n.Run("rm /etc/standin/break-ofed-*; dpkg --configure -a; test ! -e " + log)
	n.wantGood(n.kernel)
}

// otherDriver repairs a driver under another name, on a kernel that compresses its modules.
func otherDriver(deb, file string) func(*node) {
	return func(n *node) {
		n.Run("xz " + n.inTreeCore() + "; depmod " + n.kernel)
		n.install(deb)
		n.wantStub()
		n.install(ofed, peermem)
		n.wantGood(n.kernel)
		n.want(n.module(n.kernel, "nvidia*peermem"), "/"+file)
	}
}

func TestPeermemInOtherOrdersAndWithOtherDrivers(t *testing.T) {
	t.Parallel()
	n := newNode(t, shelve(t))
	n.then("OFED first", ofedFirst)
	n.then("one apt run", oneRun)
	n.then("OFED unpacked", ofedUnpacked)
	n.then("OFED failed", ofedFailed)
	n.then("Debian's open driver", otherDriver(openGPU, "nvidia-current-open-peermem.ko.xz"))
	n.then("NVIDIA's open driver", otherDriver(ownGPU, "nvidia-peermem.ko.xz"))
}
