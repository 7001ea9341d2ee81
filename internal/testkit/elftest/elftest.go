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
	Defines string   // a symbol version
	// Versions gives, for some of Needed, a symbol version that is needed of it.
	Versions map[string]string
}

// Build compiles the library.
func (l Library) Build(t testing.TB) []byte {
	t.Helper()
	dir := t.TempDir()
	source := "int present;\n"
	for i, text := range l.Strings {
		source += fmt.Sprintf("const char text%d[] = %q;\n", i, text)
	}
	write := func(name, content string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	for i, soname := range l.Needed {
		if l.Versions[soname] != "" {
			source += fmt.Sprintf("extern int used%[1]d; int *user%[1]d = &used%[1]d;\n", i)
		}
	}
	testenv.Run(t, "gcc", "-c", "-fPIC", "-o", dir+"/a.o", write("a.c", source))
	link := []string{"-shared", "-o", dir + "/out", dir + "/a.o"}
	for i, soname := range l.Needed {
		stub := []string{"-shared", "-soname", soname, "-o", filepath.Join(dir, soname), dir + "/a.o"}
		if version := l.Versions[soname]; version != "" {
			stub = append(stub, fmt.Sprintf("--defsym=used%d=present", i), "--version-script", write("stub.map", version+" { *; };"))
		}
		testenv.Run(t, "ld", stub...)
		link = append(link, filepath.Join(dir, soname))
	}
	if l.Defines != "" {
		link = append(link, "--version-script", write("a.map", l.Defines+" { *; };"))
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
