//go:build full

package pipeline_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

// piuparts installs and purges the second revision, then upgrades the first to it and purges that.
func TestPiupartsIsClean(t *testing.T) {
	testenv.Need(t, "piuparts")
	dir := t.TempDir()
	base, err := os.Create(filepath.Join(dir, "base.tgz"))
	repotest.Check(t, err)
	defer base.Close()
	// piuparts would count what Debian's own packages leave behind, so they are there from the start.
	root := testroot.New(t, "bookworm", "dkms", "ethtool", "libc6-dev", "mount", "rdma-core", "pciutils", "python3", "initramfs-tools")
	old := filepath.Join(dir, "old")
	root.WriteFile("/etc/apt/sources.list.d/old.list", []byte("deb [trusted=yes] file:"+old+" bookworm non-free\n"), 0o644)
	repotest.Check(t, root.Exec(chroot.Command{Args: strings.Fields("tar -C / --one-file-system -cz ."), Stdout: base}))

	options := sampletest.Options(t)
	mustBuild(t, options)
	testenv.Run(t, "cp", "-a", options.Out, old)
	options.Repack.Maintainer = "Another Maintainer <another@example.org>"
	mustBuild(t, options)
	debs, _ := filepath.Glob(filepath.Join(options.Out, "pool/*/*/*mofedeb2*.deb"))
	if len(debs) == 0 {
		t.Fatal("there is no second revision")
	}
	log := testenv.Run(t, "unshare", slices.Concat([]string{
		"--mount", "--pid", "--fork", "--mount-proc", "piuparts", "--log-level", "info", "--tmpdir", dir, "--basetgz", base.Name(),
		"--distribution", "bookworm", "--keep-sources-list", "--no-eatmydata", "--no-adequate",
		"--bindmount", old,
	}, debs)...)
	testenv.Contains(t, log, "PASS: Installation and purging test", "PASS: Installation, upgrade and purging tests")
}
