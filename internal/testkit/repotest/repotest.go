// Package repotest makes small repositories for tests, and reads them with the host's apt.
package repotest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mofedeb/aptrepo"
	"mofedeb/internal/pgp/signing"
)

// Epoch is when test keys were made. A repository dated from it can change a hundred times without waiting for the clock.
func Epoch() time.Time { return time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC) }

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError ends the test unless err says all of words.
func WantError(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got error %v, want one with %q", err, word)
		}
	}
}

// memoryDir is t.TempDir, but in memory where that is possible: hundreds of publishes would mostly wait for fsync.
func memoryDir(t testing.TB) string {
	dir, err := os.MkdirTemp("/dev/shm", "mofedeb-test-")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// KeyFile writes a new secret key.
func KeyFile(t testing.TB) string {
	t.Helper()
	secret, err := signing.Generate(Epoch())
	Check(t, err)
	name := filepath.Join(t.TempDir(), "key.asc")
	Check(t, os.WriteFile(name, secret, 0o600))
	return name
}

// Repo is a repository under test. Each of its methods opens and closes it, as a command would.
type Repo struct {
	T       testing.TB
	Dir     string
	KeyFile string
	Options aptrepo.Options
}

// New returns a repository with a key of its own, in a directory that does not exist yet.
func New(t testing.TB) *Repo {
	t.Helper()
	r := &Repo{T: t, Dir: filepath.Join(memoryDir(t), "repo"), KeyFile: KeyFile(t), Options: aptrepo.Options{Create: true, Time: Epoch()}}
	r.UseKeys(r.KeyFile)
	return r
}

// Elsewhere returns a repository with the same keys and options, in a directory that does not exist yet.
func (r *Repo) Elsewhere() *Repo {
	other := *r
	other.Dir = filepath.Join(memoryDir(r.T), "repo")
	return &other
}

// UseKeys sets the keys for later changes.
func (r *Repo) UseKeys(files ...string) {
	r.T.Helper()
	var err error
	r.Options.Keys, err = aptrepo.LoadKeys(r.T.Context(), aptrepo.KeyOptions{Files: files})
	Check(r.T, err)
}

// Try calls do with the open repository.
func (r *Repo) Try(do func(*aptrepo.Repository) error) error {
	repository, err := aptrepo.Open(r.T.Context(), r.Dir, r.Options)
	if err != nil {
		return err
	}
	defer repository.Close()
	return do(repository)
}

// Do is Try, but an error ends the test.
func (r *Repo) Do(do func(*aptrepo.Repository) error) {
	r.T.Helper()
	Check(r.T, r.Try(do))
}

// Add publishes the Stack of an upstream version for bookworm and amd64.
func (r *Repo) Add(version string) aptrepo.Build {
	r.T.Helper()
	build, err := r.TryAdd(Build(version), nil)
	Check(r.T, err)
	return build
}

// TryAdd publishes a Stack as the build command would, after edit, which may be nil, has changed it.
func (r *Repo) TryAdd(build aptrepo.Build, edit func(aptrepo.Build, *aptrepo.Content)) (aptrepo.Build, error) {
	err := r.Try(func(repository *aptrepo.Repository) (err error) {
		var present bool
		if build.Revision, present, err = repository.NextRevision(build); err != nil || present {
			return err
		}
		content := Stack(r.T, build)
		if edit != nil {
			edit(build, &content)
		}
		return repository.Add(r.T.Context(), build, content)
	})
	return build, err
}

// Resign signs the repository again.
func (r *Repo) Resign() {
	r.T.Helper()
	r.Do(func(repository *aptrepo.Repository) error { return repository.Resign(r.T.Context()) })
}

// Prune prunes what is no longer offered.
func (r *Repo) Prune() {
	r.T.Helper()
	r.Do(func(repository *aptrepo.Repository) error {
		builds, err := repository.PlanPrune(aptrepo.Selection{})
		if err == nil {
			_, err = repository.Prune(r.T.Context(), builds...)
		}
		return err
	})
}

// Problems returns what aptrepo.Verify finds.
func (r *Repo) Problems() []string {
	r.T.Helper()
	result, err := aptrepo.Verify(r.T.Context(), r.Dir, aptrepo.VerifyOptions{})
	Check(r.T, err)
	return result.Problems
}

// Verify ends the test unless the repository is sound.
func (r *Repo) Verify() {
	r.T.Helper()
	if problems := r.Problems(); len(problems) > 0 {
		r.T.Fatalf("the repository is not sound:\n%s", strings.Join(problems, "\n"))
	}
}

// Read returns a file of the repository.
func (r *Repo) Read(name string) string {
	r.T.Helper()
	data, err := os.ReadFile(filepath.Join(r.Dir, name))
	Check(r.T, err)
	return string(data)
}

// Tree returns the mode and hash of everything in the repository's directory.
func (r *Repo) Tree() map[string]string {
	r.T.Helper()
	tree := map[string]string{}
	Check(r.T, fs.WalkDir(os.DirFS(r.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if tree[name] = info.Mode().String(); !entry.IsDir() {
			tree[name] += " " + fmt.Sprintf("%x", sha256.Sum256([]byte(r.Read(name))))
		}
		return nil
	}))
	return tree
}
