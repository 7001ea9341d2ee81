package bundletest

import (
	"archive/zip"
	"bytes"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/codec"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/vendortree"
)

// File writes data to a new temporary file with the given base name, and returns its path.
func File(t testing.TB, name string, data []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(file, data, 0o644))
	return file
}

// Dir writes a tree into a new temporary directory, and returns its path.
func Dir(t testing.TB, tree vendortree.Tree) string {
	t.Helper()
	dir := t.TempDir()
	check(t, tree.WriteDir(dir))
	return dir
}

// Tar returns a tree as an uncompressed tar archive.
func Tar(t testing.TB, tree vendortree.Tree) []byte {
	t.Helper()
	var out bytes.Buffer
	check(t, tree.WriteTar(&out))
	return out.Bytes()
}

// Tgz returns a tree as a gzipped tar archive.
func Tgz(t testing.TB, tree vendortree.Tree) []byte {
	t.Helper()
	return Compress(t, codec.Gzip, Tar(t, tree))
}

// Compress returns data compressed.
func Compress(t testing.TB, format codec.Format, data []byte) []byte {
	t.Helper()
	compressed, err := codec.Compress(data, format)
	check(t, err)
	return compressed
}

// Deb writes a package with one file, and returns its path.
func Deb(t testing.TB, name, version, architecture string) string {
	t.Helper()
	return debtest.Write(t, t.TempDir(), "Package: "+name+"\nVersion: "+version+"\nArchitecture: "+architecture,
		debtest.Text("/usr/share/"+name+"/version", version))
}

// Zip returns a tree as a zip file.
func Zip(t testing.TB, tree vendortree.Tree) []byte {
	t.Helper()
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range tree.Names() {
		data, err := tree[name].Bytes()
		check(t, err)
		w, err := archive.Create(name)
		check(t, err)
		_, err = w.Write(data)
		check(t, err)
	}
	check(t, archive.Close())
	return out.Bytes()
}

// ISO returns a tree as an image made by xorriso, with arguments such as "-rockridge", "off".
func ISO(t testing.TB, tree vendortree.Tree, args ...string) []byte {
	t.Helper()
	testenv.Need(t, "xorriso")
	image := filepath.Join(t.TempDir(), "image.iso")
	return made(t, image, exec.Command("xorriso", append(args, "-outdev", image, "-padding", "0", "-map", Dir(t, tree), "/")...))
}

// DOCAHostDeb returns a doca-host package, made by dpkg-deb, of a version such as 3.2.2-035000-25.10-debian13.
func (f Fixture) DOCAHostDeb(version string) []byte {
	f.t.Helper()
	tree := f.DOCAHost(version)
	tree["DEBIAN/control"] = vendortree.File{Data: []byte("Package: doca-host\nVersion: " + version + "\nArchitecture: all\nMaintainer: Test\nDescription: repository\n")}
	deb := filepath.Join(f.t.TempDir(), "doca-host.deb")
	return made(f.t, deb, exec.Command("dpkg-deb", "--nocheck", "--root-owner-group", "-z1", "-b", Dir(f.t, tree), deb))
}

func made(t testing.TB, file string, command *exec.Cmd) []byte {
	t.Helper()
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	data, err := os.ReadFile(file)
	check(t, err)
	return data
}

// ViaMacOS returns a tree with the files that macOS adds.
func ViaMacOS(tree vendortree.Tree) vendortree.Tree {
	appleDouble := vendortree.File{Data: []byte("\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X")}
	littered := maps.Clone(tree)
	for name := range tree {
		dir, base := path.Split(name)
		littered[dir+"._"+base], littered["__MACOSX/"+dir+"._"+base], littered[dir+".DS_Store"] = appleDouble, appleDouble, appleDouble
	}
	return littered
}

// ViaWindows returns a tree as the worst Windows tools leave it: CRLF in text, stubs for symlinks, backslashes, and no leading dots.
func ViaWindows(tree vendortree.Tree) vendortree.Tree {
	damaged := vendortree.Tree{}
	for name, file := range tree {
		if file.Source == "" {
			file = vendortree.File{Data: append(bytes.ReplaceAll(file.Data, []byte("\n"), []byte("\r\n")), file.Link...)}
		}
		dir, base := path.Split(name)
		name = strings.ReplaceAll(dir+strings.TrimPrefix(base, "."), "/", `\`)
		damaged[name] = file
		damaged[name+":Zone.Identifier"] = vendortree.File{Data: []byte("[ZoneTransfer]\r\nZoneId=3\r\n")}
	}
	return damaged
}
