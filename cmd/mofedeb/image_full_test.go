//go:build full

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/jobs/image"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testroot"
)

// underPodman loads an image into a store of the test's own, and returns a function that runs a script in a new container.
func underPodman(t *testing.T, archive string) func(script string) string {
	testenv.Need(t, "runc") // crun does not run on a host with both versions of cgroups
	store := t.TempDir()
	state, err := os.MkdirTemp("", "podman") // podman limits the length of this path
	repotest.Check(t, err)
	t.Cleanup(func() { os.RemoveAll(state) })
	podman := func(args ...string) string {
		t.Helper()
		return testenv.Run(t, "podman", append([]string{
			"--root", store, "--runroot", state, "--tmpdir", state + "/tmp", "--storage-driver=vfs", "--cgroup-manager=cgroupfs", "--events-backend=none", "--runtime=runc",
		}, args...)...)
	}
	podman("load", "--input", archive)
	id := strings.TrimSpace(podman("images", "--quiet"))
	return func(script string) string {
		t.Helper()
		// podman's own limits are above those that a test machine may allow.
		return podman("run", "--rm", "--pull=never", "--network=none", "--ulimit=nofile=1024", "--ulimit=nproc=4096", id, "sh", "-ec", script)
	}
}

func TestTheVendorsToolsRunInAnImageMadeFromMinimalDebian(t *testing.T) {
	options, root, dir := sampletest.Options(t), testroot.New(t, "bookworm"), t.TempDir()
	options.With, options.Tool = []string{}, toolOptions(testexe.Path(t))
	_, err := pipeline.Build(t.Context(), options)
	repotest.Check(t, err)
	root.Bind(dir, "/exchange")
	root.Run("tar -C / --one-file-system --anchored --exclude=./exchange --exclude='./var/lib/apt/lists/*_*' --exclude=./usr/share/doc --exclude=./usr/share/locale -cf /exchange/base.tar .")
	cache := t.TempDir()
	repotest.Check(t, os.Symlink(testenv.CacheDir(t), filepath.Join(cache, "mofedeb")))
	t.Setenv("XDG_CACHE_HOME", cache)

	var result image.Result
	output := runRepo(t, 0, "image "+options.Out+" --base "+dir+"/base.tar --out "+dir+"/mofed.tar --set-path --json --package mofed-ucx --package mofed-ibverbs-utils --package mofed-opensm")
	repotest.Check(t, json.NewDecoder(strings.NewReader(output)).Decode(&result))
	if !slices.Contains(result.Debian, "libnl-3-200") || slices.Contains(result.Debian, "libibverbs1") {
		t.Errorf("added %v and %v", result.Ours, result.Debian)
	}

	inside := underPodman(t, dir+"/mofed.tar")
	testenv.Contains(t, inside("LD_DEBUG=libs ucx_info -v; opensm --version; LD_DEBUG=libs ibv_devices || true"),
		"calling init: /opt/mofed/lib/libucs.so", "OpenSM", "calling init: /opt/mofed/lib/libibverbs.so.1")
	if unresolved := inside(`find /opt/mofed/bin /opt/mofed/sbin /opt/mofed/lib -type f -exec ldd {} + 2>&1 | grep "not found" || true`); unresolved != "" {
		t.Errorf("the image lacks libraries:\n%s", unresolved)
	}
	testenv.Contains(t, inside("mofedeb doctor"), "debian 12", "No problem found")
	testenv.Contains(t, inside(`dpkg --configure -a; apt-get check; test -z "$(dpkg --audit)"; dpkg -S /opt/mofed/bin/ucx_info`), "mofed-ucx: /opt/mofed/bin/ucx_info")
}
