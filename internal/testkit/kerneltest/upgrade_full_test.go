//go:build full

package kerneltest

import (
	"testing"

	"mofedeb/internal/testkit/testvm/standin"
)

const upgrade = "apt-get -qy install " + nextOFED + " " + nextISER

// wantInForce checks that the node would boot with the same modules and headers, also after another package's depmod.
func (n *node) wantInForce(before string) {
	n.t.Helper()
	for _, first := range []string{"", "depmod " + n.kernel + "\n"} {
		if now := n.Run(first + standin.InForce); now != before {
			n.t.Fatalf("the node had\n%s\nand has\n%s", before, now)
		}
	}
	n.want(n.Run("mofed-peermem status "+n.kernel+"; dkms status"), "is good", "nvidia-current/")
}

func (n *node) wantUpgraded() {
	n.t.Helper()
	n.want(n.Run("modinfo -k "+n.kernel+" -F version ib_core; modinfo -k "+n.kernel+" -n ib_iser"), "24.10", "/updates/dkms/")
	n.wantFit(n.kernel, "ib_iser")
	n.wantGood(n.kernel)
	if left := n.Run("find /lib/modules/ /usr/lib /var/lib/dkms -maxdepth 2 -name '*kept*'; grep kept /lib/modules/*/modules.dep || true"); left != "" {
		n.t.Errorf("the old modules are still there:\n%s", left)
	}
}

func failedUpgrades(n *node) {
	clean := n.snapshot()
	n.install(ofed, iser, peermem, gpu)
	before := n.Run(standin.InForce)
	purge := func(n *node) {
		n.Run("rm -f /etc/standin/*; apt-get -qy purge 'mofed-*' nvidia-kernel-dkms")
		n.wantSnapshot(clean)
		n.want(n.Run("modinfo -k "+n.kernel+" -n ib_core"), n.inTreeCore())
	}

	// One node goes through each way to fail, so that each also follows another.
	n.Run(standin.Killed("ofed", upgrade))
	n.wantInForce(before)
	n.Run("touch /etc/standin/break-ofed-" + n.kernel)
	n.want(n.fail("dpkg --configure -a"), "FAILED for "+n.kernel, n.kernel+" keeps the modules that it had")
	n.wantInForce(before)
	n.want(n.Run("mofed-dkms status"), "still has its earlier mlnx-ofed-kernel")
	n.then("purge", purge)
	n.then("back", func(n *node) {
		n.Run("rm /etc/standin/break-*; dpkg -i " + ofed + " " + iser + " " + peermem)
		n.want(n.Run("modinfo -k "+n.kernel+" -F version ib_core; modinfo -k "+n.kernel+" -n ib_core"), "24.04", "/updates/dkms/")
		n.wantGood(n.kernel)
	})

	n.Run("rm /etc/standin/break-*\n" + standin.Killed("iser", "dpkg --configure -a"))
	n.wantInForce(before)
	n.want(n.fail("touch /etc/standin/break-iser; dpkg --configure -a"), "the stand-in iSER does not compile")
	n.wantInForce(before)
	n.then("without iSER", func(n *node) {
		n.Run("dpkg -r mofed-iser-dkms; dpkg --configure -a")
		n.want(n.Run("modinfo -k "+n.kernel+" -F version ib_core"), "24.10")
		n.wantGood(n.kernel)
	})

	n.Run("rm /etc/standin/break-*\n" + standin.Killed("peermem", "dpkg --configure -a"))
	n.wantInForce(before)
	n.want(n.fail("touch /etc/standin/break-peermem; dpkg --configure -a"), "until it has the new ones of: peermem", "/var/log/mofed-peermem/")
	n.wantInForce(before)

	// Once the kernel has switched, nothing is left to compile.
	n.Run("rm /etc/standin/break-*; mofed-peermem ahead " + n.kernel + " /var/lib/dkms/mlnx-ofed-kernel/kernel-*")
	n.Run("touch /etc/standin/break-peermem; dpkg --configure -a")
	n.wantUpgraded()
	purge(n)
}

func upgradeWithoutHeaders(n *node) {
	n.install(ofed, iser, peermem, gpu)
	before := n.Run(standin.InForce)
	n.then("no room for the copies", func(n *node) {
		n.fail("cd /usr/lib/mofed-kernel-common; mkdir kept; mount -t tmpfs -o size=4k none kept; cd /; " + upgrade)
		n.wantInForce(before)
	})
	n.want(n.Run("mv /lib/modules/"+n.kernel+"/build /tmp; "+upgrade), n.kernel+" keeps the mlnx-ofed-kernel that it had")
	n.wantInForce(before)
	n.then("the kernel goes", func(n *node) {
		n.Run("run-parts --arg=" + n.kernel + " /etc/kernel/prerm.d")
		if left := n.Run("find /lib/modules/ /usr/src/ofa_kernel -name '*kept*' -o -name x86_64"); left != "" {
			n.t.Errorf("left behind:\n%s", left)
		}
	})
	n.Run("mv /tmp/build /lib/modules/" + n.kernel + "; run-parts --arg=" + n.kernel + " /etc/kernel/header_postinst.d")
	n.wantUpgraded()
}

func underEachDKMS(t *testing.T, test func(*node)) {
	t.Run("dkms 3.0", func(t *testing.T) { test(newNode(t, shelve(t))) })
	t.Run("dkms 3.2", func(t *testing.T) { test(newDKMS32Node(t)) })
}

func TestAFailedUpgradeLeavesWhatTheNodeHad(t *testing.T) {
	t.Parallel()
	underEachDKMS(t, failedUpgrades)
}

func TestAKernelThatIsNotBuiltForKeepsItsDriver(t *testing.T) {
	t.Parallel()
	upgradeWithoutHeaders(newNode(t, shelve(t)))
}
