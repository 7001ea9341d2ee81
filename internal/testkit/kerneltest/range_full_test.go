//go:build full

package kerneltest

import (
	"strings"
	"testing"
)

func TestAKernelBeyondTheRange(t *testing.T) {
	t.Parallel()
	t.Run("dkms 3.0", func(t *testing.T) { beyondTheRange(newNode(t, shelve(t))) })
	t.Run("dkms 3.2", func(t *testing.T) { beyondTheRange(newDKMS32Node(t)) })
}

// The release 24.04 is made for kernels before Linux 6.10. Here the node's headers also serve under later names.
func beyondTheRange(n *node) {
	arrive := func(kernel string) string {
		return "mkdir -p /lib/modules/" + kernel + "; ln -sf $(readlink -f /lib/modules/" + n.kernel + "/build) /lib/modules/" + kernel + "/build\n" +
			"for step in header_postinst postinst; do run-parts --exit-on-error --arg=" + kernel + " /etc/kernel/$step.d; done"
	}
	breakDriver, mendDriver := "touch /etc/standin/break-ofed-"+n.kernel, "rm /etc/standin/break-ofed-*"
	const limit = "is made for kernels before Linux 6.10"
	n.install(ofed, iser, gpu, peermem)

	n.Run(breakDriver)
	out := n.Run(arrive("6.10.1-amd64"))
	n.want(out, "WARNING", limit, "core.c:5:2: error", "skipping 6.10.1-amd64, which has no mlnx-ofed-kernel")
	if strings.Count(out, "building mlnx-ofed-kernel") != 1 {
		n.t.Errorf("want one compile for both hooks:\n%s", out)
	}
	n.wantGPUDriver("6.10.1-amd64")
	n.then("within the range, a failure is one", func(n *node) { n.fail(arrive("6.9.12-amd64")) })

	// A driver that does compile there is used, and what is built against it may still fail.
	n.Run(mendDriver + "; touch /etc/standin/break-iser")
	n.want(n.Run(arrive("6.12.1-amd64")), "installed mlnx-ofed-kernel 24.04 for 6.12.1-amd64", "iser 24.04 did not compile for 6.12.1-amd64", limit)
	n.wantFit("6.12.1-amd64", "nvidia*peermem")
}
