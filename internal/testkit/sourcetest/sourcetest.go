// Package sourcetest makes a small source bundle in the vendor's layout.
package sourcetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Version is the release that the bundle claims to be.
const Version = "24.10-0.0.1.0"

// rules does without debhelper, which would take longer to install than the builds to run.
const rules = `#!/usr/bin/make -f
clean build build-arch build-indep:
binary binary-arch binary-indep:
	sh -ex install.sh
	set -e; for p in $$(sed -n 's/^Package: //p' debian/control); do \
		mkdir -p debian/$$p/DEBIAN; \
		dpkg-gencontrol -p$$p -Pdebian/$$p; \
		dpkg-deb --root-owner-group -b debian/$$p ..; \
	done
`

type source struct {
	name, buildDepends, install string
	packages                    []string // the head of each paragraph
}

func sources() []source {
	return []source{
		// It takes Debian's names, with a lower version. It has a warning under -Werror, and is no C23.
		{name: "umad", packages: []string{"libibumad3", "libibumad-dev\nDepends: libibumad3 (= ${binary:Version})"}, install: `
mkdir -p debian/libibumad3/usr/lib debian/libibumad-dev/usr/lib
echo 'const char *sample_origin(void) { int bool; return "the sample library"; }' |
	cc -Wall -Werror $(dpkg-buildflags --get CFLAGS) -xc -shared -fPIC -Wl,-soname,libibumad.so.3 -o debian/libibumad3/usr/lib/libibumad.so.3 -
ln -s libibumad.so.3 debian/libibumad-dev/usr/lib/libibumad.so
`},
		// It sorts before the library it links, and runs hello without declaring so. One of its packages stays empty.
		{name: "probe", buildDepends: "libibumad-dev", packages: []string{"probe", "python3-probe"}, install: `
test "$(wc -l </proc/net/route)" -le 1 # a heading, and no route
test "$(id -u)" != 0
hello
mkdir -p debian/probe/usr/bin
echo 'int puts(const char *); const char *sample_origin(void); int main(void) { puts(sample_origin()); }' |
	cc -xc -o debian/probe/usr/bin/probe - -libumad
`},
		{name: "broken", packages: []string{"libbroken-dev"}, install: "echo 'int main(void) { return missing; }' | cc -xc -\n"},
		{name: "addon", buildDepends: "libbroken-dev", packages: []string{"addon"}},
	}
}

// Write makes the bundle in dir, and returns it and the source tarballs in it.
// "probe" builds against "umad", given the build dependency "hello". "broken" does
// not compile, and "addon" needs it.
func Write(t testing.TB, dir string) (bundle string, tarballs []string) {
	t.Helper()
	return writeBundle(t, dir, sources())
}

func writeBundle(t testing.TB, dir string, sources []source) (bundle string, tarballs []string) {
	t.Helper()
	top := "MLNX_OFED_SRC-" + Version
	write(t, filepath.Join(dir, top, "LICENSE"), "A sample.\n")
	for _, s := range sources {
		control := "Source: " + s.name + "\nSection: net\nPriority: optional\nMaintainer: sample@example.invalid\nUploaders:\n http://example.invalid\n" +
			"# The vendor's lists have comments.\nBuild-Depends: make, " + s.buildDepends + "\nRules-Requires-Root: no\n"
		for _, head := range s.packages {
			control += "\nPackage: " + head + "\nArchitecture: any\nDescription: part of a sample source bundle\n It exists to be built.\n"
		}
		tree := filepath.Join(dir, s.name+"-1.0")
		write(t, filepath.Join(tree, "install.sh"), s.install)
		write(t, filepath.Join(tree, "debian/rules"), rules)
		write(t, filepath.Join(tree, "debian/control"), control)
		write(t, filepath.Join(tree, "debian/changelog"), s.name+" (1.0-1) unstable; urgency=low\n\n  * A sample.\n\n"+
			" -- Sample <sample@example.invalid>  Mon, 01 Jan 2024 00:00:00 +0000\n")
		tarballs = append(tarballs, pack(t, tree, filepath.Join(dir, top, "SOURCES", s.name+"_1.0.orig.tar.gz")))
	}
	return pack(t, filepath.Join(dir, top), filepath.Join(dir, "MLNX_OFED_SRC-debian-"+Version+".tgz")), tarballs
}

func write(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

func pack(t testing.TB, tree, tarball string) string {
	t.Helper()
	write(t, tarball, "")
	if out, err := exec.Command("tar", "-C", filepath.Dir(tree), "--sort=name", "--mtime=2024-01-01", "-czf", tarball, filepath.Base(tree)).CombinedOutput(); err != nil {
		t.Fatalf("tar: %v\n%s", err, out)
	}
	return tarball
}
