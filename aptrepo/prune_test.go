package aptrepo_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

func TestPruneOnAFullDisk(t *testing.T) {
	if !inChild() {
		t.Parallel()
		testenv.NeedRoot(t)
		if out, err := child(t, nil, "unshare", "--mount").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	r := repotest.New(t)
	disk := filepath.Dir(r.Dir)
	repotest.Check(t, syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=4m"))
	t.Cleanup(func() { repotest.Check(t, syscall.Unmount(disk, 0)) })
	noise := make([]byte, 400<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	shared := repotest.Deb(t, "mofedeb", "1", "all", "", "tool", string(noise))
	add := func(version string, size int) aptrepo.Build {
		build, err := r.TryAdd(repotest.Build(version), func(_ aptrepo.Build, c *aptrepo.Content) {
			c.Packages = append(c.Packages, shared, repotest.Deb(t, "mofed-large", version, "all", "", "large", string(noise[:size])))
		})
		repotest.Check(t, err)
		return build
	}
	r.Options.Keep = 2
	small, superseded := add("24.04-1", 1), add("24.04-2", len(noise))
	add("24.04-3", len(noise))
	offered := add("24.04-4", len(noise))
	prune := func(builds ...aptrepo.Build) error {
		filler, err := os.CreateTemp(disk, "filler")
		repotest.Check(t, err)
		defer filler.Close()
		if _, err := filler.Write(make([]byte, 4<<20)); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("the disk is not full: %v", err)
		}
		return r.Try(func(repository *aptrepo.Repository) error {
			_, err := repository.Prune(t.Context(), builds...)
			return err
		})
	}

	repotest.Check(t, prune()) // old indexes go now, so that they cannot help below
	repotest.WantError(t, prune(small), "no space left", "prune more")
	if got := client(r, "bookworm").Fetch(); got != "24.04-4" {
		t.Errorf("after a failed prune apt fetched %s", got)
	}
	for _, builds := range [][]aptrepo.Build{{small, superseded}, {offered}} {
		repotest.Check(t, prune(builds...))
		r.Verify()
	}
	if got := client(r, "bookworm").Fetch(); got != "24.04-3" {
		t.Errorf("apt fetched %s", got)
	}
}
