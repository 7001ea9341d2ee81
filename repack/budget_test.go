package repack_test

import (
	"os"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/repack"
)

func TestPackagesThatAreTooLargeOnlyTogetherAreRefused(t *testing.T) {
	dir, work := t.TempDir(), t.TempDir()
	zeros := make([]byte, 256<<20)
	debs := []string{
		debtest.Write(t, dir, "Package: aa", deb.File{Path: "/usr/share/aa/zeros", Data: zeros[:20<<20]}),
		debtest.Write(t, dir, "Package: bb", deb.File{Path: "/usr/share/bb/zeros", Data: zeros}),
	}
	_, err := repack.Scan(t.Context(), debs, work, nil)
	repotest.WantError(t, err, "with the other packages it unpacks to more than", "check where it came from")
	if left, _ := os.ReadDir(work); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
