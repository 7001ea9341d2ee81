//go:build full

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/jobs/image"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

func TestTheVendorsToolsRunInAnImageMadeFromMinimalDebian(t *testing.T) {
	repository, root, dir := sampletest.Repository(t), testroot.New(t, "bookworm"), t.TempDir()
	root.Bind(dir, "/exchange")
	root.Run("tar -C / --one-file-system --anchored --exclude=./exchange --exclude='./var/lib/apt/lists/*_*' --exclude=./usr/share/doc --exclude=./usr/share/locale -cf /exchange/base.tar .")
	cache := t.TempDir()
	repotest.Check(t, os.Symlink(testenv.CacheDir(t), filepath.Join(cache, "mofedeb")))
	t.Setenv("XDG_CACHE_HOME", cache)

	var result image.Result
	output := runRepo(t, 0, "image "+repository+" --base "+dir+"/base.tar --out "+dir+"/mofed.tar --set-path --json --package mofed-ucx --package mofed-ibverbs-utils --package mofed-opensm")
	repotest.Check(t, json.NewDecoder(strings.NewReader(output)).Decode(&result))
	if !slices.Contains(result.Debian, "libnl-3-200") || slices.Contains(result.Debian, "libibverbs1") {
		t.Errorf("added %v and %v", result.Ours, result.Debian)
	}

	img, err := tarball.ImageFromPath(dir+"/mofed.tar", nil)
	repotest.Check(t, err)
	config, err := img.ConfigFile()
	repotest.Check(t, err)
	flattened := mutate.Extract(img)
	defer flattened.Close()
	repotest.Check(t, root.Exec(chroot.Command{Args: chroot.Shell("mkdir /image; tar -C /image -x; cat >/dev/null"), Stdin: flattened}))
	root.Install("mount")
	inside := func(script string) string {
		t.Helper()
		return root.Run("mount --rbind /dev /image/dev; mount --rbind /proc /image/proc; chroot /image env -i " + config.Config.Env[0] + " sh -ec '" + script + "'")
	}

	testenv.Contains(t, inside("LD_DEBUG=libs ucx_info -v; opensm --version"), "calling init: /opt/mofed/lib/libucs.so", "OpenSM")
	testenv.Contains(t, inside("LD_DEBUG=libs ibv_devices || true"), "calling init: /opt/mofed/lib/libibverbs.so.1")
	if unresolved := inside(`find /opt/mofed/bin /opt/mofed/sbin /opt/mofed/lib -type f -exec ldd {} + 2>&1 | grep "not found" || true`); unresolved != "" {
		t.Errorf("the image lacks libraries:\n%s", unresolved)
	}
	testenv.Contains(t, inside("dpkg --configure -a; apt-get check; test -z \"$(dpkg --audit)\"; dpkg -S /opt/mofed/bin/ucx_info"), "mofed-ucx: /opt/mofed/bin/ucx_info")
}
