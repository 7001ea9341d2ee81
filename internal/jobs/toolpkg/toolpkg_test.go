package toolpkg

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/elfinfo"
	"mofedeb/internal/testkit/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// standIn builds an empty program under mofedeb's name: the real one takes seconds to compress.
func standIn(t *testing.T) string {
	testenv.Need(t, "go")
	dir := t.TempDir()
	must(t, os.MkdirAll(dir+"/cmd/mofedeb", 0o755))
	must(t, os.WriteFile(dir+"/go.mod", []byte("module mofedeb\n"), 0o644))
	must(t, os.WriteFile(dir+"/cmd/mofedeb/main.go", []byte("package main\n\nfunc main() {}\n"), 0o644))
	testenv.Run(t, "go", "build", "-C", dir, "-ldflags=-s", "-o", "mofedeb", "./cmd/mofedeb")
	return dir + "/mofedeb"
}

func TestTheVersionNamesTheBytes(t *testing.T) {
	recipe := Recipe{Executable: standIn(t), Manual: Manual{Man: "a"}}
	built := map[string][]byte{}
	build := func(recipe Recipe) *Package {
		p, err := New(recipe)
		must(t, err)
		data, err := p.Bytes(t.TempDir())
		must(t, err)
		if earlier, ok := built[p.Version]; ok && !bytes.Equal(earlier, data) {
			t.Errorf("two packages have version %s", p.Version)
		}
		built[p.Version] = data
		return p
	}
	forNodes := build(recipe)
	t.Setenv("SOURCE_DATE_EPOCH", "1700000000")
	build(recipe)
	build(Recipe{Executable: recipe.Executable, Manual: Manual{Man: "b"}})
	build(Recipe{Executable: recipe.Executable, Manual: recipe.Manual, ForBuilding: true})
	data, err := os.ReadFile(recipe.Executable)
	must(t, err)
	must(t, os.WriteFile(recipe.Executable, append(data, 0), 0o755))
	build(recipe)
	if len(built) != 4 {
		t.Errorf("got %d versions, want 4", len(built))
	}
	if fields := forNodes.spec.Control; fields.Get("Depends")+fields.Get("Recommends") != "" || control.CheckVersion(forNodes.Version) != nil {
		t.Errorf("a node would install more than the tool:\n%s", fields)
	}
}

func TestTheCacheIsUsedBoundedAndMended(t *testing.T) {
	recipe, cache := Recipe{Executable: standIn(t)}, t.TempDir()
	dir := filepath.Join(cache, "tool")
	must(t, os.Mkdir(dir, 0o755))
	for _, name := range strings.Fields("a b c d e f") {
		must(t, os.WriteFile(filepath.Join(dir, name+".cached"), nil, 0o644))
	}
	p, err := New(recipe)
	must(t, err)
	want, err := p.Bytes(cache)
	must(t, err)
	if entries, _ := os.ReadDir(dir); len(entries) != cacheEntries {
		t.Errorf("the cache has %d entries", len(entries))
	}
	must(t, os.WriteFile(filepath.Join(dir, p.FileName()+".cached"), want[:len(want)/2], 0o644))
	for _, state := range []string{"damaged", "mended"} {
		if got, err := p.Bytes(cache); err != nil || !bytes.Equal(got, want) {
			t.Errorf("a %s cache gave other bytes (%v)", state, err)
		}
		p.spec.Files = nil // only the cache can give them now
	}
}

func TestOnlyMofedebIsPackaged(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	for _, file := range []string{self, "/bin/sh"} {
		if _, err := New(Recipe{Executable: file}); err == nil || !strings.Contains(err.Error(), "not a mofedeb executable") {
			t.Errorf("%s: got %v", file, err)
		}
	}
}

func TestFindGoesByTheELFHeader(t *testing.T) {
	running := standIn(t)
	other, machine := "arm64", byte(183)
	if runtime.GOARCH == other {
		other, machine = "amd64", 62
	}
	data, err := os.ReadFile(running)
	must(t, err)
	must(t, os.WriteFile(running+"-"+other, data, 0o755))
	if Find(running, runtime.GOARCH) != running || Find(running, other) != "" {
		t.Error("a file's name was believed")
	}
	data[18] = machine
	must(t, os.WriteFile(running+"-"+other, data, 0o755))
	if got := Find(running, other); got != running+"-"+other {
		t.Errorf("got %q", got)
	}
}

func TestAProgramBuiltWithCgoNeedsItsLibc(t *testing.T) {
	p := program{facts: elfinfo.Facts{Needed: []string{"libc.so.6"}, Versions: map[string][]string{"libc.so.6": {"GLIBC_2.4", "GLIBC_2.34", "GLIBC_PRIVATE"}}}}
	if got := relations(p, false).Get("Depends"); got != "libc6 (>= 2.34)" {
		t.Errorf("got %q", got)
	}
}
