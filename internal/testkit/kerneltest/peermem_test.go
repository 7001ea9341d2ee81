package kerneltest

import (
	"testing"

	"mofedeb/internal/testkit/testvm"
)

// The bug itself: the GPU driver is there before OFED.
func TestPeermem(t *testing.T) {
	t.Parallel()
	n := newNode(t, shelve(t))
	n.install(gpu)
	n.wantStub()
	clean, driver := n.snapshot(), n.gpuFiles("nvidia-current.ko")
	n.install(ofed)
	n.wantStub()
	stub := n.ReadFile(n.module(n.kernel, "nvidia*peermem"))

	n.want(n.install(peermem), "is a stub", "is repaired")
	n.wantGood(n.kernel)
	if n.gpuFiles("nvidia-current.ko") != driver {
		n.t.Error("the repair touched the GPU driver")
	}
	if out := n.Run("mofed-peermem sync"); out != "" {
		n.t.Errorf("a second sync had something to do:\n%s", out)
	}

	n.then("boot", func(n *node) { boot(n, stub) })
	n.then("purge", func(n *node) {
		n.Run("apt-get -qy purge 'mofed-*'")
		n.wantSnapshot(clean)
		n.wantGPUDriver(n.kernel)
	})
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
