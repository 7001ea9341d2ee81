//go:build full

package acceptance_test

import (
	"testing"

	"mofedeb/internal/testkit/sample"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

func TestTheSixPackagesOfTheBugSurvive(t *testing.T) {
	root := testroot.New(t, "bookworm", append(debianRDMA(), sample.Victims()...)...)
	addRepository(root, sampletest.Repository(t))
	before := installOurs(t, root, "mofed-all-user-only")

	debiansStillWork(t, root)
	stacksStayApart(t, root)
	output := wantStack(t, root, `python3 -B -c 'import torch, cv2; print(int(torch.ones(3).sum()), cv2.__name__)'`, false, "libibverbs.so", "libmpi.so")
	testenv.Contains(t, output, "3 cv2")
	purgeRestores(t, root, before)
}

func TestProgramsBuiltWithPkgConfigRunOnTheVendorsLibraries(t *testing.T) {
	root := testroot.New(t, "bookworm", "gcc", "libc6-dev", "libibverbs-dev", "libucx-dev", "pkgconf", "environment-modules")
	addRepository(root, sampletest.Repository(t))
	installOurs(t, root, "mofed-libibverbs-dev mofed-ucx")
	root.WriteFile("/tmp/p.c", []byte("#include <infiniband/verbs.h>\n#include <ucp/api/ucp.h>\nint main(void) { return !ibv_get_device_list(0) || !ucp_get_version_string(); }\n"), 0o644)
	root.Run(`bash -ec '. /etc/profile.d/modules.sh; module load mofed; gcc -o /tmp/p /tmp/p.c $(pkg-config --cflags --libs libibverbs ucx)'`)
	wantStack(t, root, "/tmp/p", true, "libibverbs.so", "libucp.so", "libmlx5")
}
