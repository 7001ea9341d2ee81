//go:build full

package compat

import (
	"testing"

	"mofedeb/internal/testkit/sourcetest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testroot"
)

// Format 2 of debian/mofedeb.json is that of a compiled source. The frozen files have only format 1.
func TestTheSourcePackagesOfTheSecondReleaseStillBuild(t *testing.T) {
	d := newDesk(t, releasedProgram(t, secondRelease))
	bundle, _ := sourcetest.Write(t, t.TempDir())
	d.run(0, "build "+bundle+" --only umad --build-env DEB_CFLAGS_APPEND=-Wno-error --sources --suite bookworm --out repository --key key.asc")

	root := testroot.New(t, "bookworm", "build-essential", "fakeroot")
	root.Bind(d.path("repository"), "/repository")
	root.WriteFile("/usr/bin/mofedeb", testexe.Read(t), 0o755)
	got := root.Run(`exec 3>&1 >&2
apt-get -qq install patchelf
mkdir /sources; cd /sources
for name in mofed-umad mofed-env; do
	dpkg-source -x /repository/pool/*/*/"$name"_*.dsc "$name"
	(cd "$name" && grep '"format"' debian/mofedeb.json >&3 && dpkg-buildpackage -b -d --no-sign)
done
cmp mofed-env_*.deb "$(find /repository/pool -name "mofed-env_*.deb" -print -quit)"
dpkg -i mofed-env_*.deb mofed-libibumad3_*.deb mofed-libibumad-dev_*.deb
grep -ao 'the sample library' /opt/mofed/lib/libibumad.so >&3`)
	testenv.Contains(t, got, `"format": 2`, "the sample library")
}
