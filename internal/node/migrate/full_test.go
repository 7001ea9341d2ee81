//go:build full

package migrate_test

import (
	"testing"

	"mofedeb/internal/testkit/testenv"
)

// The installer purges with apt and installs with dpkg, so apt's history knows only of the losses.
func TestRescueFromTheVendorsInstaller(t *testing.T) {
	root, plan := rescue(t, `apt-get remove --purge --yes libibverbs1 libucx0 ibsim-utils
		dpkg --install /vendor/*.deb || apt-get install --fix-broken --yes`)
	testenv.Contains(t, plan, " libfabric-bin ", " rdma-core=", " mofed-all ", " mofed-kernel-dkms ", " mlnx-ofed-kernel-dkms-")
	root.Run("dpkg --status mofed-all mofed-kernel-dkms")
}
