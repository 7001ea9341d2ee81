package kerneltest

import (
	"strings"
	"testing"

	"mofedeb/internal/testkit/testvm"
)

// The bug itself: the GPU driver is there before OFED.
func driverFirst(n *node) {
	n.install(gpu)
	n.wantStub()
	clean, driver := n.snapshot(), n.gpuFiles("nvidia-current.ko")
	n.install(ofed)
	n.wantStub()
	stub := n.ReadFile(n.module(n.kernel, "nvidia*peermem"))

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

	n.want(n.install(peermem), "is a stub", "is repaired")
	crc := n.wantGood(n.kernel)
	if n.gpuFiles("nvidia-current.ko") != driver {
		n.t.Error("the repair touched the GPU driver")
	}
	if out := n.Run("mofed-peermem sync"); out != "" {
		n.t.Errorf("a second sync had something to do:\n%s", out)
	}

	n.then("boot", func(n *node) { boot(n, stub) })
	n.then("driver upgrade", func(n *node) {
		n.install(nextGPU)
		n.wantGood(n.kernel)
		n.want(n.Run("modinfo -F version "+n.module(n.kernel, "nvidia*peermem")), "550")
	})
	n.then("new kernel on which OFED fails", func(n *node) { ofedFailsOnNewKernel(n, crc) })
	n.then("purge", func(n *node) {
		n.Run("apt-get -qy purge 'mofed-*'")
		n.wantSnapshot(clean)
		n.wantGPUDriver(n.kernel)
	})
}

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

func boot(n *node, stub []byte) {
	file := n.module(n.kernel, "nvidia*peermem")
	out := testvm.Run(n.t, testvm.Machine{
		Root:  n.Root,
		Paths: []string{"/lib/modules/" + n.kernel + "/updates", "/usr/src/ofa_kernel/x86_64", "/usr/sbin/mofed-peermem", "tr"},
		Files: map[string][]byte{"/stub.ko": stub},
		Script: `mv ` + file + ` /repaired.ko; cp /stub.ko ` + file + `
			modprobe nvidia-current-peermem || true
			mofed-peermem load || echo "the stub fails the service"
			cp /repaired.ko ` + file + `
			mofed-peermem load
			dmesg | grep 'peer memory'
			echo loaded: $(ls /sys/module/ib_core/holders)
			mofed-peermem unload
			rmmod ib_core`,
	})
	n.want(out, "could not insert 'nvidia_current_peermem': Invalid argument", "is a stub", "the stub fails the service",
		"registered peer memory client nv_mem", "loaded: nvidia_peermem")
	n.want(n.Run("readlink -e /etc/systemd/system/multi-user.target.wants/mofed-peermem.service"), "mofed-peermem.service")
}

func ofedFailsOnNewKernel(n *node, firstCRC string) {
	second := n.secondKernel()
	n.Run("touch /etc/standin/break-ofed-" + second)
	n.fail(addKernel)
	n.wantGPUDriver(second)
	n.Run("test ! -e /usr/src/ofa_kernel/x86_64/" + second)
	// NVIDIA's build fell back on /usr/src/ofa_kernel/default.
	if crc := n.imported(second, "nvidia*peermem"); crc != firstCRC {
		n.t.Errorf("peermem imports %q, want the first kernel's %s", crc, firstCRC)
	}
	n.want(n.fail("mofed-peermem status"), second+": nvidia-current-peermem cannot load: the OFED driver is not built")

	// Outside dpkg, so that no trigger helps.
	n.Run("rm /etc/standin/break-ofed-*; dkms autoinstall -k " + second)
	n.Run("dpkg --configure -a")
	if n.wantGood(second) == n.wantGood(n.kernel) {
		n.t.Error("both kernels have one CRC, so this proves nothing")
	}
}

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
	n.Run("run-parts --arg=" + second + " /etc/kernel/prerm.d; run-parts --arg=" + second + " /etc/kernel/postrm.d")
	n.Run("cd /usr/src/ofa_kernel; test ! -e x86_64/" + second + "; cmp default/Module.symvers x86_64/" + n.kernel + "/Module.symvers")
}

func oneRun(n *node) {
	n.install(gpu, ofed, peermem)
	n.wantGood(n.kernel)
}

func ofedUnpacked(n *node) {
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

func TestPeermem(t *testing.T) {
	t.Parallel()
	n := newNode(t, shelve(t))
	n.then("driver first", driverFirst)
	n.then("OFED first", ofedFirst)
	n.then("one apt run", oneRun)
	n.then("OFED unpacked", ofedUnpacked)
	n.then("OFED failed", ofedFailed)
	n.then("Debian's open driver", otherDriver(openGPU, "nvidia-current-open-peermem.ko.xz"))
	n.then("NVIDIA's open driver", otherDriver(ownGPU, "nvidia-peermem.ko.xz"))
}
