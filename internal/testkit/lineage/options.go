package lineage

import (
	"path/filepath"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

// Options returns those of builds into a new repository that keeps offering them all.
func Options(t testing.TB) pipeline.Options {
	t.Helper()
	keys, err := aptrepo.LoadKeys(t.Context(), aptrepo.KeyOptions{Files: []string{repotest.KeyFile(t)}})
	repotest.Check(t, err)
	return pipeline.Options{
		Out: filepath.Join(t.TempDir(), "repository"), With: []string{}, AllowRemoval: []string{"*"},
		Debian:     debindex.Options{Suite: "bookworm", CacheDir: testenv.CacheDir(t)},
		Repository: aptrepo.Options{Keys: keys, Keep: 10},
	}
}

// Build publishes a bundle.
func Build(t testing.TB, options pipeline.Options, dir string) *pipeline.Result {
	t.Helper()
	options.Bundle = dir
	result, err := pipeline.Build(t.Context(), options)
	repotest.Check(t, err)
	return result
}
