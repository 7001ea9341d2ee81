// Package testroot gives tests throw-away Debian systems in which to run the real apt and dpkg.
//
// A root has Essential and apt, with the lists of all components. It installs no
// Recommends and starts no service. It shares the host's network, so it reaches a
// test's loopback server. No process or mount outlives the script that made it.
package testroot

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/testkit/testenv"
)

// Root is a Debian system that is removed when its test ends.
type Root struct {
	t     testing.TB
	root  *chroot.Root
	binds []chroot.Bind
}

// StoreDir is where all tests keep their images.
func StoreDir(t testing.TB) string {
	t.Helper()
	testenv.NeedRoot(t)
	testenv.Need(t, "mmdebstrap")
	return filepath.Join(testenv.CacheDir(t), "chroot")
}

// Store opens the images that all tests share.
func Store(t testing.TB) *chroot.Store {
	t.Helper()
	store, err := chroot.Open(context.Background(), filepath.Dir(StoreDir(t)), "")
	if err != nil {
		t.Fatal(err)
	}
	return store
}

// New returns a root of the suite with packages installed. Each set of packages
// is installed once and cached, so tests gain by naming the same set.
func New(t testing.TB, suite string, packages ...string) *Root {
	t.Helper()
	return FromSpec(t, chroot.Spec{Suite: suite, Packages: packages})
}

// FromSpec is New for an image of several layers.
func FromSpec(t testing.TB, spec chroot.Spec) *Root {
	t.Helper()
	root, err := Store(t).New(context.Background(), spec)
	return adopt(t, root, err)
}

func adopt(t testing.TB, root *chroot.Root, err error) *Root {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := root.Remove(); err != nil {
			t.Error(err)
		}
	})
	return &Root{t: t, root: root}
}

// Fork returns an independent root in the same state, with the same binds.
func (r *Root) Fork() *Root {
	r.t.Helper()
	return r.ForkFor(r.t)
}

// ForkFor is Fork for a subtest, which the new root then fails and ends with.
func (r *Root) ForkFor(t testing.TB) *Root {
	t.Helper()
	root, err := r.root.Fork(context.Background())
	fork := adopt(t, root, err)
	fork.binds = slices.Clone(r.binds)
	return fork
}

// Bind shows a host directory or file, writable, to all later scripts.
func (r *Root) Bind(host, path string) {
	r.binds = append(r.binds, chroot.Bind{Host: host, Path: path})
}

// Try runs a script with "sh -e" as root, and returns stdout and stderr together.
// The error of a failed script wraps an *exec.ExitError.
func (r *Root) Try(script string) (string, error) {
	var out strings.Builder
	err := r.Exec(chroot.Command{Args: chroot.Shell(script), Stdout: &out, Stderr: &out})
	return out.String(), err
}

// Run is Try, but a failure ends the test.
func (r *Root) Run(script string) string {
	r.t.Helper()
	out, err := r.Try(script)
	if err != nil {
		r.t.Fatalf("%v from\n%s\n--- output:\n%s", err, strings.TrimSpace(script), out)
	}
	return out
}

// Exec runs a command that needs its own streams, another user or no network.
func (r *Root) Exec(c chroot.Command) error {
	c.Binds = slices.Concat(r.binds, c.Binds)
	return r.root.Run(context.Background(), c)
}

// Install installs Debian's packages through the shared download cache.
func (r *Root) Install(packages ...string) {
	r.t.Helper()
	if err := r.root.Install(context.Background(), packages...); err != nil {
		r.t.Fatal(err)
	}
}

// ReadFile returns the content of a file in the root.
func (r *Root) ReadFile(path string) []byte {
	r.t.Helper()
	var data, stderr bytes.Buffer
	if err := r.Exec(chroot.Command{Args: []string{"cat", "--", path}, Stdout: &data, Stderr: &stderr}); err != nil {
		r.t.Fatalf("%v: %s", err, &stderr)
	}
	return data.Bytes()
}

// WriteFile writes a file in the root, and the directories that lead to it.
func (r *Root) WriteFile(path string, data []byte, mode fs.FileMode) {
	r.t.Helper()
	var stderr bytes.Buffer
	args := chroot.Shell(`mkdir -p "$(dirname "$1")"; cat >"$1"; chmod "$2" "$1"`, path, fmt.Sprintf("%o", mode.Perm()))
	if err := r.Exec(chroot.Command{Args: args, Stdin: bytes.NewReader(data), Stderr: &stderr}); err != nil {
		r.t.Fatalf("%v: %s", err, &stderr)
	}
}
