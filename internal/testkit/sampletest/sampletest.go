// Package sampletest gives tests the sample bundle, and a repository built from it.
package sampletest

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/disk"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sample"
	"mofedeb/internal/testkit/testenv"
)

// Bundle returns the sample for this machine's architecture. Do not change its files.
func Bundle(t testing.TB) sample.Bundle {
	t.Helper()
	testenv.Need(t, "patchelf")
	return sample.At(once(t, "bundle", func(dir string) error {
		_, err := sample.Make(t.Context(), sample.Options{Dir: dir, CacheDir: testenv.CacheDir(t)})
		return err
	}))
}

// Options returns those of a build of the sample into a new directory, with a new key.
func Options(t testing.TB) pipeline.Options {
	t.Helper()
	keys, err := aptrepo.LoadKeys(t.Context(), aptrepo.KeyOptions{Files: []string{repotest.KeyFile(t)}})
	if err != nil {
		t.Fatal(err)
	}
	return pipeline.Options{
		Bundle: Bundle(t).Tarball, Out: filepath.Join(t.TempDir(), "repository"),
		Debian:     debindex.Options{Suite: sample.Suite, CacheDir: testenv.CacheDir(t)},
		Repository: aptrepo.Options{Keys: keys},
	}
}

// Repository returns the directory of a repository built from the sample. Do not change its files.
func Repository(t testing.TB) string {
	t.Helper()
	options := Options(t)
	return once(t, "repository", func(dir string) error {
		options.Out = dir
		_, err := pipeline.Build(t.Context(), options)
		return err
	})
}

// once fills a directory the first time that this very test program asks for it,
// so that a change to the code never meets an old result.
func once(t testing.TB, name string, fill func(dir string) error) string {
	t.Helper()
	parent := filepath.Join(testenv.CacheDir(t), "sample")
	dir := filepath.Join(parent, name+"-"+programHash(t))
	repotest.Check(t, os.MkdirAll(parent, 0o755))
	lock, err := disk.LockExclusive(t.Context(), dir+".lock")
	repotest.Check(t, err)
	defer lock.Close()
	if _, err := os.Stat(dir + ".done"); err == nil {
		return dir
	}
	repotest.Check(t, disk.TrimCache(parent, disk.CachePolicy{Age: 48 * time.Hour}))
	repotest.Check(t, os.RemoveAll(dir))
	repotest.Check(t, fill(dir))
	repotest.Check(t, os.WriteFile(dir+".done", nil, 0o644))
	return dir
}

// programHash covers the day too, since Debian's packages change.
func programHash(t testing.TB) string {
	sum, err := disk.SHA256("/proc/self/exe")
	repotest.Check(t, err)
	return sum[:16] + time.Now().UTC().Format("-20060102")
}
