package acceptance_test

import (
	"slices"
	"testing"

	"mofedeb/internal/testkit/aptsim"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sample"
	"mofedeb/internal/testkit/sampletest"
)

// On a simulated node with the six packages of the bug, apt removes Open MPI for the vendor's stack and nothing for ours.
func TestAptBeforeAndAfter(t *testing.T) {
	t.Parallel()
	node, err := aptsim.New(t.Context(), t.TempDir(), sample.Suite, sample.Victims())
	repotest.Check(t, err)

	repotest.Check(t, node.Use(t.Context(), "deb [trusted=yes] file:"+sampletest.Bundle(t).Debs+" ./"))
	before, err := node.Install(t.Context(), "mlnx-ofed-all-user-only")
	repotest.Check(t, err)
	for _, name := range []string{"libopenmpi3", "libopenmpi-dev", "libboost-all-dev", "python3-opencv", "ros-desktop-full-dev"} {
		if !slices.Contains(before.Removed, name) {
			t.Errorf("the untouched sample should remove %s, as the vendor's bundle does; it removes %q", name, before.Removed)
		}
	}

	dir := sampletest.Repository(t)
	repotest.Check(t, node.Use(t.Context(), "deb [signed-by="+dir+"/mofedeb-archive-keyring.gpg] file:"+dir+" bookworm non-free"))
	for name, wantsKernel := range map[string]bool{"mofed-all-user-only": false, "mlnx-ofed-all": true} {
		after, err := node.Install(t.Context(), "--no-remove", "--install-recommends", name)
		repotest.Check(t, err)
		if !slices.Contains(after.Installed, "mofed-ucx") || slices.Contains(after.Installed, "mofed-kernel-utils") != wantsKernel {
			t.Errorf("%s installs %q", name, after.Installed)
		}
	}
}
