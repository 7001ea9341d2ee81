//go:build full

package pipeline_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/sourcetest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testroot"
)

func TestACompiledReleaseHasMetapackagesAndItsRealSource(t *testing.T) {
	root, recipes := testroot.New(t, "bookworm", "build-essential", "fakeroot"), t.TempDir()
	const recipe = `format: 1
recipes:
  - {match: [probe], reason: it runs hello, build: {depends: [hello]}}
  - {match: [broken, addon], reason: it is hopeless, build: {skip: true}}`
	if err := os.WriteFile(filepath.Join(recipes, "site.yaml"), []byte(recipe), 0o644); err != nil {
		t.Fatal(err)
	}
	options := sampletest.Options(t)
	bundle, tarballs := sourcetest.Write(t, t.TempDir())
	options.Bundle, options.RecipeDirs, options.With = bundle, []string{recipes}, []string{"libibumad-dev"}
	options.Sources, options.Tool.Executable = true, testexe.Path(t)
	options.Input.Exclude = []string{"python3-probe"} // it comes out empty
	result := mustBuild(t, options)
	testenv.Contains(t, fmt.Sprint(result.Compiled), "broken: skipped: it is hopeless")

	subscribe(root, options.Out)
	root.Bind(filepath.Dir(tarballs[0]), "/vendor")
	got := root.Run(`
exec 3>&1 >&2
apt-get -qq install mlnx-ofed-all-user-only
if apt-cache show mofed-python3-probe; then exit 1; fi
echo "published: $(/opt/mofed/bin/probe)" >&3

mkdir /sources; cd /sources
apt-get -qq build-dep mofed-probe
apt-get -qq source mofed-libibumad3 mofed-libibumad-dev mofed-probe
cmp mofed-umad_*.orig.tar.gz /vendor/umad_1.0.orig.tar.gz
grep -x 'Source: umad' mofed-umad-*/debian/vendor/control
find . -maxdepth 1 -type l -exec sh -c 'cp --remove-destination "$(readlink "$0")" "$0"' {} \; # apt links to what a file: source has
chown -R nobody .
as_a_buildd() { unshare --net setpriv --reuid=nobody --regid=nogroup --clear-groups env HOME=/nonexistent dpkg-buildpackage --no-sign "$@"; }
for tree in */; do (cd "$tree" && as_a_buildd); done
cd mofed-umad-*/
sed -i 's/the sample library/an edited library/' install.sh
as_a_buildd -b
dpkg -i ../*.deb
echo "rebuilt: $(/opt/mofed/bin/probe)" >&3

# A binNMU of the library installs under the published program, which the autopkgtest then starts.
version=$(dpkg-parsechangelog -S Version)
sed -i "1i mofed-umad ($version+b1) unstable; urgency=low, binary-only=yes\n\n  * Rebuild.\n\n -- A B <a@example.org>  $(date -R)\n" debian/changelog
as_a_buildd -B
dpkg -i ../*+b1_*.deb
apt-get check
dpkg-query --show mofed-libibumad-dev >&3
apt-get -qq install --no-install-recommends autopkgtest
judge() { autopkgtest --no-built-binaries ../mofed-probe-*/ -- null >&3 2>&1 || echo "autopkgtest ended with $?" >&3; }
judge
rm -f /opt/mofed/lib/libibumad.so.3 /usr/lib/*/libibumad.so.3*
judge`)
	testenv.Contains(t, got, "published: the sample library", "rebuilt: an edited library",
		"mofed-libibumad-dev\t1.0+ofed24.10.0.0.1.0-1+mofedeb1~deb12+b1", "commands started, and 0 did not", "PASS (superficial)", "probe ended with the status 127", "autopkgtest ended with 4")
}
