//go:build full

package kerneltest

import (
	"strings"
	"testing"

	"mofedeb/internal/testkit/testroot"
)

func TestOneOfTwoKernelsFails(t *testing.T) {
	t.Parallel()
	n := newNode(t, shelve(t))
	n.Run(addKernel)
	second := n.secondKernel()
	// The first kernel in the alphabet fails, and the other is still built.
	n.Run("touch /etc/standin/break-ofed-" + n.kernel)
	n.want(n.fail("apt-get -qy install "+ofed+" "+iser), "FAILED for "+n.kernel, "    core.c:5:2: error: #error")
	n.want(n.Run("cat /var/log/mofed-kernel-dkms/*"), "does not support this kernel")
	n.module(second, "ib_core")
	if headers := n.Run("ls /usr/src/ofa_kernel/x86_64"); headers != second+"\n" {
		n.t.Errorf("header directories: %q", headers)
	}

	n.WriteFile("/etc/dkms/mlnx-ofed-kernel.conf", []byte("BUILD_EXCLUSIVE_KERNEL=cloud\n"), 0o644)
	out := n.Run("dpkg --configure -a")
	n.want(out, "skipping "+n.kernel+", which a BUILD_EXCLUSIVE", "skipping "+n.kernel+", which has no mlnx-ofed-kernel")
	if strings.Contains(out, "building mlnx-ofed-kernel 24.04 for "+second) {
		n.t.Errorf("the good kernel was compiled twice:\n%s", out)
	}
	n.wantFit(second, "ib_iser")
}

// newDKMS32Node is a bookworm node with the dkms of trixie.
func newDKMS32Node(t *testing.T) *node {
	trixie := testroot.New(t, "trixie")
	trixie.Run("cd /tmp; apt-get -qq download dkms; mv dkms_*.deb dkms.deb")
	n := newNode(t, shelve(t))
	n.WriteFile("/tmp/dkms.deb", trixie.ReadFile("/tmp/dkms.deb"), 0o644)
	n.want(n.Run("dpkg -i /tmp/dkms.deb; dkms --version"), "dkms-3.2")
	return n
}

func TestUnderDKMS32(t *testing.T) {
	t.Parallel()
	n := newDKMS32Node(t)
	n.then("life cycle", lifeCycle)
	n.then("source fixes", sourceFixes)
	n.then("driver first", func(n *node) {
		n.install(gpu)
		n.wantStub()
		n.install(ofed, iser, peermem)
		n.wantGood(n.kernel)
		ofedFailsOnNewKernel(n)
		n.wantFit(n.secondKernel(), "ib_iser")
	})
}
