package pipeline_test

import (
	"os"
	"path/filepath"
	"testing"

	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/testkit/pgptest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sourcetest"
	"mofedeb/internal/testkit/testenv"
)

func TestABadIndexStopsABuildBeforeItCompiles(t *testing.T) {
	testenv.Need(t, "patchelf")
	bundle, _ := sourcetest.Write(t, t.TempDir())
	debian := debindex.Options{Suite: "bookworm", CacheDir: t.TempDir(), Keyring: pgptest.NewKey(t).File}
	_, err := pipeline.Build(t.Context(), pipeline.Options{Bundle: bundle, Out: filepath.Join(t.TempDir(), "repository"), Debian: debian})
	repotest.WantError(t, err, "cannot trust")
	if _, err := os.Stat(filepath.Join(debian.CacheDir, "builds")); err == nil {
		t.Error("a compile was started")
	}
}
