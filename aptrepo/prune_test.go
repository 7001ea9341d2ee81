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

func TestPruneDeletesOnlyWhatTheRepositoryWrote(t *testing.T) {
	t.Parallel()
	r, twin := repotest.New(t), repotest.New(t)
	for _, each := range []*repotest.Repo{r, twin} {
		each.Options.Keep = 1
		each.Add("24.04-1")
		each.UseKeys(each.KeyFile, repotest.KeyFile(t))
		for _, version := range []string{"24.04-2", "24.04-3", "24.04-4", "24.04-5"} {
			each.Add(version)
		}
	}
	const count = "find . -type f ! -path '*/by-hash/*' ! -name 'notes*' ! -name '*.bak' ! -name '*_9_all.deb' | wc -l"
	const mine = "find . -name 'notes*' -o -name '*.bak' -o -name '*_9_all.deb' | sort"
	shell(t, r.Dir, `for f in pool/*/*/*.deb releases/*/*/*.json; do
		cp "$f" "$f.bak"; echo mine >"${f%/*}/notes.txt"; echo mine >"${f%%_*}_9_all.deb"; done`)
	before := shell(t, r.Dir, mine)
	r.Prune()
	twin.Prune()
	r.Verify()
	if after := shell(t, r.Dir, mine); after != before {
		t.Errorf("of the user's files\n%sthese are left:\n%s", before, after)
	}
	if debs := shell(t, r.Dir, "ls pool/mofed-all/*/*mofedeb*.deb pool/mofed-archive-keyring/*/*_[12]_all.deb | wc -l"); debs != "2\n" || shell(t, r.Dir, count) != shell(t, twin.Dir, count) {
		t.Errorf("old files stayed:\n%s", shell(t, r.Dir, "find pool releases -type f"))
	}
}
