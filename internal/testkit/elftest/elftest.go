// Package elftest compiles small, real ELF files for tests.
package elftest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

// Library describes a shared library, which needs only what it names.
type Library struct {
	Soname  string
	Needed  []string
	RunPath string
	Strings []string // compiled-in constants
}

// Build compiles the library.
func (l Library) Build(t testing.TB) []byte {
	t.Helper()
	dir := t.TempDir()
	source := "int present;\n"
	for i, text := range l.Strings {
		source += fmt.Sprintf("const char text%d[] = %q;\n", i, text)
	}
	if err := os.WriteFile(filepath.Join(dir, "a.c"), []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, "gcc", "-c", "-fPIC", "-o", dir+"/a.o", dir+"/a.c")
	link := []string{"-shared", "-o", dir + "/out", dir + "/a.o"}
	for _, soname := range l.Needed {
		testenv.Run(t, "ld", "-shared", "-soname", soname, "-o", filepath.Join(dir, soname), dir+"/a.o")
		link = append(link, filepath.Join(dir, soname))
	}
	if l.Soname != "" {
		link = append(link, "-soname", l.Soname)
	}
	if l.RunPath != "" {
		link = append(link, "-rpath", l.RunPath)
	}
	testenv.Run(t, "ld", link...)
	data, err := os.ReadFile(dir + "/out")
	if err != nil {
		t.Fatal(err)
	}
	return data
}
