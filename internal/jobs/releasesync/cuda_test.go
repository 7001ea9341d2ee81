package releasesync_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/jobs/releasesync"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

func TestCUDACompilesTheReleasesSourcesAndLocksThem(t *testing.T) {
	r := newRunner(t, "  - {release: 'mofed:24.10', suites: [bookworm]}\ncuda: true\n")
	r.offer("24.10-1.1.4.0", "debian12.5", "a")
	compiled := ""
	run := func() string {
		r.repo, compiled = repotest.New(t), ""
		r.config.Out = r.repo.Dir
		report, err := releasesync.Run(t.Context(), releasesync.Options{
			Config: r.config, Repository: r.repo.Options, CacheDir: t.TempDir(),
			Build: func(ctx context.Context, options pipeline.Options) (*pipeline.Result, error) {
				if sources, _ := os.ReadFile(options.Companion); options.Compile.CUDA && options.Compile.OnlyCUDA {
					compiled = string(sources)
				}
				return r.build(ctx, options)
			},
		})
		repotest.Check(t, err)
		return report.Releases[0].Error
	}
	testenv.Contains(t, run(), "has no source bundle")

	dir := filepath.Join(r.site.Dir, "mlnx_ofed/24.10-1.1.4.0/SOURCES/mlnx_ofed")
	offer := func(name, content string) {
		repotest.Check(t, os.MkdirAll(dir, 0o755))
		repotest.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	offer("MLNX_OFED_SRC-24.10-1.1.4.0.tgz", "for RPMs")
	offer("MLNX_OFED_SRC-debian-24.10-1.1.4.0.tgz", "abc")
	if failure := run(); failure != "" || compiled != "abc" {
		t.Fatalf("compiled %q: %s", compiled, failure)
	}
	testenv.Contains(t, r.lock(), "MLNX_OFED_SRC-debian-24.10-1.1.4.0.tgz", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")

	offer("MLNX_OFED_SRC-debian-24.10-1.1.4.0.tgz", "changed")
	if testenv.Contains(t, run(), "upstream has changed", "_SRC-debian-"); compiled != "" {
		t.Error("the changed sources were compiled")
	}
}
