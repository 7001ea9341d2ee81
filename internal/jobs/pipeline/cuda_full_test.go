//go:build full

package pipeline_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/jobs/sourcebuild"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/sourcetest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

func TestACUDABuildServesNodesWithAndWithoutAGPU(t *testing.T) {
	for name, nvidias := range map[string]bool{"Debian's CUDA": false, "NVIDIA's CUDA": true} {
		t.Run(name, func(t *testing.T) {
			root, cuda := testroot.New(t, "bookworm"), sourcetest.CUDA(t, nvidias)
			options := sampletest.Options(t)
			options.Bundle, options.Debian.AptSources, options.With = sourcetest.WriteCUDA(t, t.TempDir()), []string{cuda}, []string{"libcuda1"}
			options.Compile = sourcebuild.Options{CUDA: true, OnlyCUDA: true, Rebuild: true, Env: []string{"DEB_BUILD_PROFILES=nocheck"}}
			mustBuild(t, options)

			subscribe(root, options.Out)
			root.Bind(strings.TrimSuffix(cuda, "/cuda.list"), strings.TrimSuffix(cuda, "/cuda.list"))
			root.Run(fmt.Sprintf(`cp %s /etc/apt/sources.list.d
apt-get -qq update --no-list-cleanup -o Dir::Etc::SourceList=%[1]s -o Dir::Etc::SourceParts=/nonexistent
apt-get -qq --install-recommends install mofed-cuda`, cuda))
			if got := root.Run(`dpkg-query -W -f '${db:Status-Status} ${Package}\n' | grep '^installed.*\(cuda\|nvidia\)'`); got != "installed mofed-cuda\ninstalled mofed-ucx-cuda\n" {
				t.Errorf("a node with no driver got:\n%s", got)
			}
			if marks := strings.Fields(root.Run("cat /opt/mofed/share/*/installation")); len(marks) != 3 || len(slices.Compact(marks)) != 1 {
				t.Errorf("the three sources did not share one installation of CUDA: %q", marks)
			}
			for _, name := range []string{"mofed-cuda", "mofed-ucx-cuda"} {
				testenv.Contains(t, root.Run("dpkg-query -W -f '${Suggests}' "+name), "libcuda1 | libcuda.so.1", "libnvidia-ml1 | libnvidia-ml.so.1")
			}

			testenv.Contains(t, root.Run(`/opt/mofed/bin/ib_write_bw; /opt/mofed/bin/ib_write_bw --use_cuda 2>&1 || echo "status $?"`),
				"0\nGPU memory needs NVIDIA's driver: libcuda.so.1", "status 1")
			root.Run("apt-get -qq install libcuda1")
			if got := root.Run("/opt/mofed/bin/ib_write_bw --use_cuda"); got != "284\n" {
				t.Errorf("with the driver, perftest's call gave %q", got)
			}

			options.Compile = sourcebuild.Options{OnlyCUDA: true}
			if again := mustBuild(t, options); !again.Unchanged {
				t.Errorf("the repository forgot --cuda: %s", again.Compiled)
			}
		})
	}
}
