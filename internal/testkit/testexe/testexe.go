// Package testexe builds the real mofedeb program for tests that run it
// elsewhere: in a guest, in a throw-away root, or from its package.
package testexe

import (
	"os"
	"path/filepath"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

// Path builds the program, statically linked, and returns where it is.
func Path(t testing.TB) string {
	t.Helper()
	testenv.Need(t, "go")
	file := filepath.Join(t.TempDir(), "mofedeb")
	testenv.Run(t, "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", file, "mofedeb/cmd/mofedeb")
	return file
}

// Read is Path, but returns the program's bytes.
func Read(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile(Path(t))
	if err != nil {
		t.Fatal(err)
	}
	return data
}
