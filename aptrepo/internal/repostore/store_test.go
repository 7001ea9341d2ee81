package repostore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lock(t *testing.T, path string) *Dir {
	t.Helper()
	d, err := Lock(t.Context(), path, func(string) {})
	must(t, err)
	t.Cleanup(func() { d.Close() })
	return d
}

// stage begins a transaction in which each file holds its own name.
func stage(t *testing.T, d *Dir, names ...string) *Transaction {
	t.Helper()
	tx, err := d.Begin()
	must(t, err)
	for _, name := range names {
		_, err := tx.Put(name, []byte(name))
		must(t, err)
	}
	return tx
}

func wantFiles(t *testing.T, d *Dir, want ...string) {
	t.Helper()
	must(t, d.Close())
	got, err := listFiles(d.Path, ".")
	must(t, err)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the directory holds %q, want %q", got, want)
	}
}

const (
	deb   = "pool/a/0123456789abcdef/a.deb"
	index = "dists/bookworm/InRelease"
)

func TestTheNextHolderDropsAStagedChangeAndFinishesACommittedOne(t *testing.T) {
	for left, want := range map[string][]string{stagingName: nil, committedName: {deb, index}} {
		killed := lock(t, t.TempDir())
		stage(t, killed, deb, index)
		if left == committedName {
			must(t, os.Rename(filepath.Join(killed.Path, stagingName), filepath.Join(killed.Path, left)))
		}
		must(t, killed.lock.Close())
		wantFiles(t, lock(t, killed.Path), want...)
	}
}

func TestNoFileAppearsBeforeThoseItNames(t *testing.T) {
	want := []string{deb, CatalogName, "dists/bookworm/Release", index}
	if got := slices.SortedFunc(slices.Values([]string{want[3], want[2], want[1], want[0]}), compareStages); !slices.Equal(got, want) {
		t.Errorf("the order is %q", got)
	}
}

func TestOnlyWhatDiffersIsFetched(t *testing.T) {
	d := lock(t, t.TempDir())
	must(t, stage(t, d, deb, index).Commit())
	must(t, os.WriteFile(filepath.Join(d.Path, index), []byte("damaged"), 0o644))
	tx := stage(t, d)
	for name, want := range map[string]bool{deb: false, index: true} {
		if fetched, err := tx.Fetch(Describe(name, []byte(name)), func(io.Writer) error { return nil }); fetched != want || err != nil {
			t.Errorf("%s: fetched is %v (%v)", name, fetched, err)
		}
	}
}

func TestSweepSparesWhatIsListedOrNotOurs(t *testing.T) {
	const pruned, theirs, lookalike = "releases/a/0123456789abcdef/record.json", "pool/notes.txt", "pool/a/fedcba9876543210/a_1_all.deb"
	d := lock(t, t.TempDir())
	must(t, stage(t, d, deb, index, pruned, theirs, lookalike).Commit())
	freed, err := d.Sweep(&Inventory{Files: []File{{Path: deb}}, Pruned: []string{pruned}})
	if err != nil || freed != int64(len(pruned)) {
		t.Errorf("freed %d bytes (%v)", freed, err)
	}
	wantFiles(t, d, deb, index, theirs, lookalike)
}

func TestAWaiterOutlivesTheDirectoryThatTheHolderMade(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new/repo")
	first := lock(t, path)
	cancelled, cancel := context.WithCancel(t.Context())
	if _, err := Lock(cancelled, path, func(string) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait: %v", err)
	}
	second, err := Lock(t.Context(), path, func(string) { first.Close() })
	must(t, err)
	must(t, second.Close())
	if _, err := os.Stat(filepath.Dir(path)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an unused directory was left (%v)", err)
	}
}

func TestCopySaysHowAFileDiffers(t *testing.T) {
	for content, want := range map[string]string{"ab": "truncated", "abcd": "longer", "abd": "not the recorded"} {
		if err := Describe(deb, []byte("abc")).Copy(io.Discard, strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", content, err)
		}
	}
}

func TestACatalogCannotNameFilesOutsideTheRepository(t *testing.T) {
	for name, want := range map[string]bool{deb: true, index: true, PageName: true,
		"../x": false, "/etc/passwd": false, "dists/../../x": false, "dists/.hidden": false, "pool/a.deb": false, lockName: false, CatalogName: false} {
		if err := Describe(name, nil).validate(); (err == nil) != want {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestManyTakeTurnsInADirectoryThatEachRemoves(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new/repo")
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			for range 300 {
				d, err := Lock(t.Context(), path, func(string) {})
				if err != nil {
					t.Error(err)
					return
				}
				d.Close()
			}
		})
	}
	all.Wait()
}

func TestALinkToNowhereCannotBeLocked(t *testing.T) {
	path := filepath.Join(t.TempDir(), "repo")
	must(t, os.Symlink("nowhere", path))
	if _, err := Lock(t.Context(), path, func(string) {}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
