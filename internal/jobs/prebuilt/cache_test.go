package prebuilt

import (
	"os"
	"path/filepath"
	"testing"

	"mofedeb/internal/disk"
	"mofedeb/internal/testkit/repotest"
)

func TestDamagedModulesAreNotTakenFromTheCache(t *testing.T) {
	j := newJob(t)
	j.Debian.CacheDir, j.Debian.Mirror = t.TempDir(), "file:///absent" // so that no compile can start
	j.With = []string{"nvidia-kernel-dkms"}
	p, err := j.plan(kernel)
	repotest.Check(t, err)
	p.sources = p.sources[1:] // Debian's package needs no file
	units, err := j.units(p)
	repotest.Check(t, err)
	result := units[0].result()
	module := filepath.Join(result, "tree", "a.ko")
	repotest.Check(t, disk.WriteAtomic(module, []byte("module"), 0o644))
	repotest.Check(t, disk.WriteAtomic(result+"/hash", nil, 0o644))
	repotest.Check(t, disk.Seal(result))
	if made, err := j.compile(t.Context(), p, t.TempDir()); err != nil || len(made.files) != 1 {
		t.Fatalf("a sound entry gave %v, %v", made, err)
	}

	repotest.Check(t, os.WriteFile(module, []byte("modulE"), 0o644))
	if made, err := j.compile(t.Context(), p, t.TempDir()); err == nil || units[0].cached() {
		t.Errorf("a damaged entry gave %v, %v", made, err)
	}
}
