//go:build full

package kerneltest

import (
	"testing"
)

func rebuildFails(n *node) {
	before := n.gpuFiles("nvidia*.ko")
	n.Run("touch /etc/standin/break-peermem")
	log := "/var/log/mofed-peermem/nvidia-current-peermem-" + n.kernel + ".log"
	n.want(n.fail("apt-get -qy install "+peermem), "FAILED", log)
	n.want(string(n.ReadFile(log)), "the stand-in peermem does not compile")
	n.want(n.fail("mofed-peermem status"), "is a stub")
	if n.gpuFiles("nvidia*.ko") != before {
		n.t.Error("a failed rebuild changed the GPU driver")
	}
	n.wantGPUDriver(n.kernel)
}

func rebuildIsKilled(n *node) {
	before := n.gpuFiles("nvidia*.ko")
	// When a script ends, all that it started gets SIGKILL.
	n.Run(`touch /etc/standin/stall-peermem
		dpkg -i ` + peermem + ` >/dev/null 2>&1 &
		until [ -e /etc/standin/stalled ]; do kill -0 $!; sleep 0.1; done
		rm /etc/standin/stall-peermem`)
	if n.gpuFiles("nvidia*.ko") != before {
		n.t.Error("a killed rebuild changed the GPU driver")
	}
	n.wantGPUDriver(n.kernel)
	n.Run("dpkg --configure -a")
	n.wantGood(n.kernel)

	// Killed between the swap and depmod.
	n.Run("cd /lib/modules/" + n.kernel + "; : >modules.dep; touch -d yesterday modules.dep; mofed-peermem sync")
	n.wantGood(n.kernel)
}

func administratorsSettings(n *node) {
	const conf = "MAKE[0]=\"touch /tmp/by-the-administrator; ${MAKE[0]}\"\n"
	n.WriteFile("/etc/dkms/nvidia-current.conf", []byte(conf), 0o644)
	n.install(peermem)
	n.wantGood(n.kernel)
	n.Run("test -e /tmp/by-the-administrator; apt-get -qy purge mofed-peermem")
	if got := string(n.ReadFile("/etc/dkms/nvidia-current.conf")); got != conf {
		n.t.Errorf("the administrator's file became %q", got)
	}
}

// A build that succeeds proves nothing.
func rebuildYieldsAStub(n *node) {
	n.WriteFile("/etc/dkms/nvidia-current.conf", []byte(`MAKE[0]+=" CFLAGS_MODULE=-UHAVE_PEER_SYMBOLS"`), 0o644)
	n.want(n.fail("apt-get -qy install "+peermem), "FAILED")
	n.want(n.Run("cat /var/log/mofed-peermem/*"), "The new module is a stub")
}

func prebuiltDriver(n *node) {
	n.Run(`mkdir -p /tmp/p/DEBIAN /tmp/p/lib/modules/` + n.kernel + `/updates
		cp /lib/modules/*/updates/dkms/nvidia* /tmp/p/lib/modules/*/updates
		printf 'Package: nvidia-kernel-prebuilt\nVersion: 1\nArchitecture: all\nDescription: x\nMaintainer: x\n' >/tmp/p/DEBIAN/control
		dpkg-deb -Znone -b /tmp/p /tmp/p.deb; dpkg -P nvidia-kernel-dkms; dpkg -i /tmp/p.deb`)
	n.want(n.install(peermem), "cannot be repaired: it is prebuilt (from nvidia-kernel-prebuilt)")
	n.want(n.fail("mofed-peermem status"), "prebuilt")
}

func ofedFailsOnNewKernel(n *node) {
	second := n.secondKernel()
	n.Run("touch /etc/standin/break-ofed-" + second)
	n.fail(addKernel)
	n.wantGPUDriver(second)
	n.Run("test ! -e /usr/src/ofa_kernel/x86_64/" + second)
	if crc := n.imported(second, "nvidia*peermem"); crc != "" {
		n.t.Errorf("peermem imports %s from another kernel's headers", crc)
	}
	n.want(n.fail("mofed-peermem status"), second+": nvidia-current-peermem cannot load: the OFED driver is not built")

	// Outside dpkg, so that no trigger helps.
	n.Run("rm /etc/standin/break-ofed-*; dkms autoinstall -k " + second)
	n.Run("dpkg --configure -a")
	if n.wantGood(second) == n.wantGood(n.kernel) {
		n.t.Error("both kernels have one CRC, so this proves nothing")
	}
}

func TestPeermemThroughFailuresAndUpgrades(t *testing.T) {
	t.Parallel()
	n := newNode(t, shelve(t))
	n.install(gpu)
	n.install(ofed)
	n.wantStub()
	n.then("rebuild fails", rebuildFails)
	n.then("rebuild yields a stub", rebuildYieldsAStub)
	n.then("rebuild is killed", rebuildIsKilled)
	n.then("administrator's settings", administratorsSettings)
	n.then("peermem does not build alone", func(n *node) {
		n.Run("touch /etc/standin/break-peermem-alone")
		n.install(peermem)
		n.wantGood(n.kernel)
	})
	n.then("prebuilt driver", prebuiltDriver)

	n.install(peermem)
	n.wantGood(n.kernel)
	n.then("driver upgrade", func(n *node) {
		n.install(nextGPU)
		n.wantGood(n.kernel)
		n.want(n.Run("modinfo -F version "+n.module(n.kernel, "nvidia*peermem")), "550")
	})
	n.then("new kernel on which OFED fails", ofedFailsOnNewKernel)
}
