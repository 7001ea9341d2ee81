package repack

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
)

func TestVendorScriptsAreReplacedByOurs(test *testing.T) {
	t := newFixture(test)
	t.recipes = "{match: [known], reason: r, scripts-reviewed: true, groups: [rdma]}"
	for _, name := range []string{"known", "unknown"} {
		spec := t.spec(name, plainFiles("/lib/systemd/system/"+name+"@.service /lib/systemd/system/"+name+"$(reboot)';.service")...)
		spec.Members["postinst"], spec.Members["triggers"], spec.Members["shlibs"] = []byte("#!/bin/sh\nreboot\n"), []byte("activate reboot\n"), []byte("reboot 1 reboot\n")
		t.save(spec)
	}
	t.repack()
	known, unknown := t.ours("mofed-known"), t.ours("mofed-unknown")
	t.equal("accounted for", known.changes(ReplacedScript)+"|"+known.changes(DroppedScript), "postinst|")
	t.equal("reported", unknown.changes(DroppedScript), "postinst")
	testenv.Contains(t, string(known.members["postinst"]), "groupadd --system 'rdma'")
	t.equal("preset", known.content("/usr/lib/systemd/system-preset/80-mofed-known.preset"), "disable known@.service\n")
	for name, content := range known.members {
		if name != "md5sums" && strings.Contains(string(content), "reboot") {
			t.Errorf("%s has the vendor's code:\n%s", name, content)
		}
		if deb.IsScript(name) {
			testenv.Shellcheck(t, string(content))
		}
	}
}

func TestOptingIn(test *testing.T) {
	t := newFixture(test)
	t.vendor("mpi", append(plainFiles("/usr/mpi/gcc/openmpi-4/bin/mpirun /usr/mpi/gcc/$(id)/bin/x /opt/mellanox/iproute2/sbin/ip"),
		debtest.Text("/opt/mellanox/hcoll/lib/pkgconfig/hcoll.pc", "Name: hcoll\n"))...)
	t.repack()
	const commands = "/opt/mofed/bin:/opt/mofed/sbin:/usr/mpi/gcc/openmpi-4/bin:/usr/bin /opt/mofed/share/man: " +
		"/opt/mofed/lib/pkgconfig:/opt/mofed/share/pkgconfig:/opt/mellanox/hcoll/lib/pkgconfig"
	for name, want := range map[string]string{"env.sh": commands + "\n", "env-libs.sh": commands + " /opt/mofed/lib\n"} {
		script := t.ours("mofed-env").content("/opt/mofed/" + name)
		testenv.Shellcheck(t, script)
		file := filepath.Join(t.TempDir(), name)
		t.must(os.WriteFile(file, []byte(script), 0o644))
		t.equal(name, testenv.Run(t, "env", "-i", "PATH=/usr/bin", "sh", "-uc",
			". "+file+"; . "+file+"; echo $PATH $MANPATH $PKG_CONFIG_PATH ${LD_LIBRARY_PATH:-} ${OPAL_PREFIX:-}"), want)
	}
}
