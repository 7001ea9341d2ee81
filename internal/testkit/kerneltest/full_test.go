//go:build full

package kerneltest

import (
	"os"
	"strings"
	"testing"

	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
	"mofedeb/internal/testkit/testvm"
)

func TestDebiansRealDriver(t *testing.T) {
	n := newNode(t, shelve(t), "nvidia-kernel-dkms")
	n.wantStub()
	driver := n.gpuFiles("nvidia-current.ko")
	n.install(ofed, peermem)
	n.wantGood(n.kernel)
	if n.gpuFiles("nvidia-current.ko") != driver {
		t.Error("the repair touched the GPU driver")
	}
	// Built alone, peermem must still agree with the GPU driver on every symbol.
	n.Run(`cd /lib/modules/*/updates/dkms
		modprobe --show-exports nvidia-current.ko >/tmp/exports
		modprobe --dump-modversions nvidia-current-peermem.ko | grep nvidia_p2p >/tmp/imports
		[ -z "$(grep -vxFf /tmp/exports /tmp/imports)" ]`)
}

// Trixie has dkms 3.2, Linux 6.12, compressed modules and /usr/lib/modules.
func TestTrixie(t *testing.T) {
	root := testroot.New(t, "trixie", "dkms", "gcc", "linux-headers-amd64", "linux-image-amd64", "tiny-initramfs", "lsof", "openssl", "pciutils", "procps")
	shelf := shelveFor(t, "trixie")
	root.Bind(shelf, "/shelf")
	n := &node{root, t, testvm.Release(t, root)}
	n.install(gpu)
	n.wantStub()
	n.then("DKMS", func(n *node) {
		inTree := n.Run("modinfo -k " + n.kernel + " -n ib_core")
		n.install(ofed, iser, peermem)
		n.wantGood(n.kernel)
		n.wantFit(n.kernel, "ib_iser")
		n.Run("apt-get -qy purge 'mofed-*'; test ! -e /usr/src/ofa_kernel; dpkg --verify linux-image-" + n.kernel + " | (! grep ib_)")
		n.want(n.Run("modinfo -k "+n.kernel+" -n ib_core"), inTree)
	})
	n.then("prebuilt", func(n *node) {
		o := publish(n.t, shelf+"/24.04", "trixie", n.kernel)
		_, err := prebuilt.Build(n.t.Context(), o)
		must(n.t, err)
		n.Bind(o.Dir, "/repository")
		n.install("$(find /repository/pool -name 'mofed-kernel-modules-*.deb')", "/shelf/24.04/mofed-kernel-utils_*.deb", common, peermem)
		n.wantGood(n.kernel)
	})
}

func TestPrebuiltFailures(t *testing.T) {
	shelf := shelve(t)
	n := newNode(t, shelf)
	o := publish(t, shelf+"/24.04", "bookworm", "6.1.0-0-absent")
	_, err := prebuilt.Build(t.Context(), o)
	if err == nil || !strings.Contains(err.Error(), "pass its header packages with --headers") {
		t.Errorf("an unknown kernel gave %v", err)
	}

	o.Kernel = n.kernel
	o.Headers = []string{debtest.Write(t, t.TempDir(), "Package: custom-headers\nDepends: linux-headers-"+n.kernel,
		debtest.Text("/etc/standin/break-ofed-"+n.kernel, ""))}
	_, err = prebuilt.Build(t.Context(), o)
	log := o.Debian.CacheDir + "/logs/mofed-kernel-modules-" + n.kernel + ".log"
	if err == nil || !strings.Contains(err.Error(), log) {
		t.Fatalf("a failed compile gave %v", err)
	}
	text, err := os.ReadFile(log)
	must(t, err)
	testenv.Contains(t, string(text), "the stand-in driver does not support this kernel")
}
