// Package debtest makes small Debian packages for tests, and reads packages back.
package debtest

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
)

// Spec describes a package from control text such as "Package: ucx\nDepends: libc6".
// The other required fields get defaults, and files under /etc are conffiles.
func Spec(t testing.TB, fields string, files ...deb.File) deb.Spec {
	t.Helper()
	paragraph, err := control.ParseOne([]byte(fields))
	if err != nil {
		t.Fatal(err)
	}
	defaults := control.New("Version", "1.0-1", "Architecture", "amd64", "Maintainer", "Test <test@example.org>", "Description", "test package")
	for _, name := range defaults.Names() {
		if paragraph.Get(name) == "" {
			paragraph.Set(name, defaults.Get(name))
		}
	}
	spec := deb.Spec{Control: paragraph, Members: map[string][]byte{}, Time: time.Unix(1_700_000_000, 0)}
	for _, file := range files {
		file.Conffile = strings.HasPrefix(file.Path, "/etc/") && file.Entry(spec.Time).Kind == deb.Regular
		spec.Files = append(spec.Files, file)
	}
	return spec
}

// Save builds spec as dir/NAME_VERSION_ARCH.deb and returns that path.
func Save(t testing.TB, dir string, spec deb.Spec) string {
	t.Helper()
	var data bytes.Buffer
	if err := deb.Build(&data, spec); err != nil {
		t.Fatal(err)
	}
	c := spec.Control
	path := filepath.Join(dir, c.Get("Package")+"_"+c.Get("Version")+"_"+c.Get("Architecture")+".deb")
	if err := os.WriteFile(path, data.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// Write is Spec and Save in one.
func Write(t testing.TB, dir, fields string, files ...deb.File) string {
	t.Helper()
	return Save(t, dir, Spec(t, fields, files...))
}

// Text is a plain file.
func Text(path, content string) deb.File { return deb.File{Path: path, Data: []byte(content)} }

// Executable is a file of mode 0755.
func Executable(path, content string) deb.File {
	return deb.File{Path: path, Data: []byte(content), Mode: 0o755}
}

// Load reads a whole package. The files are keyed by path.
func Load(t testing.TB, path string) (*deb.Package, map[string]deb.File) {
	t.Helper()
	p, err := deb.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	files := map[string]deb.File{}
	err = p.Walk(func(e deb.Entry, content io.Reader) error {
		data, err := io.ReadAll(content)
		files[e.Path] = deb.File{Path: e.Path, Kind: e.Kind, Mode: e.Mode, Link: e.Link, Data: data}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return p, files
}
