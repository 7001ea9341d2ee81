package repack

import (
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

func TestStandardScriptsNeedNoRecipe(test *testing.T) {
	t := newFixture(test)
	spec := t.spec("novel", debtest.Text("/usr/lib/python3/dist-packages/novel.py", "pass\n"),
		debtest.Text("/usr/lib/sysusers.d/novel.conf", "u novel\n"), debtest.Text("/usr/lib/tmpfiles.d/novel.conf", "d /var/lib/novel/a\nd /var/log\n"))
	const fragment = "#!/bin/sh\nset -e\n# Automatically added by dh_python3\npy3compile -p novel\n# End automatically added section\n"
	spec.Members["postinst"], spec.Members["prerm"] = []byte(fragment), []byte(fragment+"userdel novel\n")
	t.save(spec)
	t.repack()
	novel := t.ours("mofed-novel")
	t.equal("accounted for", novel.changes(ReplacedScript)+"|"+novel.changes(DroppedScript), "postinst|prerm")
	testenv.Contains(t, string(novel.members["postrm"]), `rmdir "${DPKG_ROOT:-}/var/lib/novel/a" "${DPKG_ROOT:-}/var/lib/novel" 2>`)
	for _, name := range []string{"postinst", "prerm", "postrm"} {
		testenv.Shellcheck(t, string(novel.members[name]))
	}
}
