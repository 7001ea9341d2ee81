package disk

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestLeftoversGoAndLiveDirectoriesStay(t *testing.T) {
	cache := t.TempDir()
	fill := func() (*Scratch, error) {
		d, err := NewScratch(t.Context(), cache)
		if err != nil {
			return nil, err
		}
		return d, os.WriteFile(d.Path+"/bundle", nil, 0o644)
	}
	killed, err := fill()
	if err != nil {
		t.Fatal(err)
	}
	killed.lease.Close() // as the kernel does
	live := make([]*Scratch, 8)
	var group errgroup.Group
	for i := range live {
		group.Go(func() (err error) { live[i], err = fill(); return err })
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	for _, d := range live {
		if _, err := os.Stat(d.Path + "/bundle"); err != nil || d.Close() != nil {
			t.Errorf("a directory in use: %v", err)
		}
	}
	if left, _ := filepath.Glob(cache + "/work/*"); len(left) != 1 || filepath.Base(left[0]) != "lock" {
		t.Errorf("left: %q", left)
	}
}
