package repack

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/elftest"
	"mofedeb/internal/testkit/testenv"
)

func TestWhatTheListLacksIsMovedAndReported(test *testing.T) {
	t := newFixture(test)
	t.vendor("novel", append(plainFiles(`/etc/novel.conf /etc/gitconfig /etc/rc.local /etc/agent/agent.conf /root/.bashrc /var/lib/dpkg/status /var/lib/novel/state
		/usr/games/novel /usr/lib/systemd/system-generators/novel /usr/lib/sysusers.d/novel.conf /lib/systemd/system/sshd.service /etc/default/foo`),
		t.elf("/opt/novel/agent", elftest.Library{Strings: []string{"/etc/agent/%s.conf", "/etc/rc.local"}}),
		deb.File{Path: "/lib/systemd/system/alias.service", Link: "foo.service"})...)
	t.repack()
	novel := t.ours("mofed-novel")
	novel.wantTree("/etc/novel.conf", "/etc/mofed/gitconfig", "/etc/mofed/rc.local", "/etc/agent/agent.conf", "/opt/mofed/root/.bashrc", "/opt/mofed/var/lib/dpkg/status",
		"/var/lib/novel/state", "/opt/mofed/usr/games/novel", "/opt/mofed/lib/systemd/system-generators/novel", "/usr/lib/sysusers.d/novel.conf", "/opt/novel/agent",
		"/usr/lib/systemd/system/mofed-sshd.service", "/usr/lib/systemd/system-preset/80-mofed-novel.preset", "/etc/default/mofed-foo")
	t.equal("reported", novel.changes(ConfinedFile),
		"/etc/gitconfig /etc/rc.local /root/.bashrc /var/lib/dpkg/status /usr/games/novel /usr/lib/systemd/system-generators/novel /usr/lib/systemd/system/alias.service")
	t.equal("exceptions", fmt.Sprint(novel.Exceptions), "[/etc/agent]")
}

func TestAFrozenPackageThatTrespassesIsLeftOut(test *testing.T) {
	t := newFixture(test)
	t.recipes = "{match: [f-*], reason: r, frozen: true}, {match: [f-kept, f-preload], reason: r, keep: [/etc]}"
	for name, file := range map[string]string{
		"command": "/usr/local/bin/foo", "preload": "/etc/ld.so.preload", "unit": "/etc/systemd/system/foo.service", "job": "/etc/cron.d/job", "kept": "/etc/cron.d/kept",
	} {
		t.vendor("f-"+name, plainFiles(file)...)
	}
	t.repack()
	t.ours("mofed-f-kept").wantTree("/etc/cron.d/kept")
	t.equal("left out", t.leftOut(), `f-command: it is frozen and ships /usr/local/bin/foo, which would stand in for Debian's /usr/sbin/foo
f-job: it is frozen and ships /etc/cron.d/job, where it could change what Debian's programs do; a recipe's keep would allow that
f-preload: it is frozen and ships /etc/ld.so.preload, which Debian has too
f-unit: it is frozen and ships /etc/systemd/system/foo.service, which would stand in for Debian's /usr/lib/systemd/system/foo.service`)
}

func TestARecipeMayLeaveTheListButOverridesNothing(test *testing.T) {
	t := newFixture(test)
	t.recipes = `{match: [site], reason: r, add: [{path: /etc/profile.d/site.sh, content: x}, {path: /etc/systemd/system/foo.service.d/site.conf, content: x}]},
		{match: [bold], reason: r, move: [{from: /usr/bin/bold, to: /usr/local/bin/foo}]}`
	t.vendor("site", plainFiles("/usr/lib/a")...)
	t.vendor("bold", plainFiles("/usr/bin/bold")...)
	t.repack()
	t.ours("mofed-site").wantTree("/opt/mofed/lib/a", "/etc/profile.d/site.sh", "/etc/systemd/system/foo.service.d/site.conf")
	t.equal("left out", t.leftOut(), "bold: a recipe gives it /usr/local/bin/foo, which would stand in for Debian's /usr/sbin/foo")
}

func TestDropInsFollowTheirUnit(test *testing.T) {
	t := newFixture(test)
	t.vendor("units", plainFiles("/lib/systemd/system/foo.service /lib/systemd/system/foo.timer /lib/systemd/system/foo-port@.service /lib/systemd/system/own.service")...)
	t.vendor("tuning", plainFiles(`/etc/systemd/system/foo.service.d/a.conf /lib/systemd/system/foo-port@x.service.d/a.conf /lib/systemd/system/own.service.d/a.conf
		/lib/systemd/system/sshd.service.d/a.conf /etc/systemd/system/service.d/a.conf /lib/systemd/system/foo-.service.d/a.conf`)...)
	t.repack()
	t.equal("units", t.ours("mofed-units").content("/usr/lib/systemd/system-preset/80-mofed-units.preset"),
		"disable mofed-foo-port@.service\ndisable mofed-foo.service\ndisable mofed-foo.timer\ndisable own.service\n")
	t.ours("mofed-tuning").wantTree(unitDir+"/mofed-foo.service.d/a.conf", unitDir+"/mofed-foo-port@x.service.d/a.conf", unitDir+"/own.service.d/a.conf",
		"/opt/mofed/lib/systemd/system/sshd.service.d/a.conf", "/etc/mofed/systemd/system/service.d/a.conf", "/opt/mofed/lib/systemd/system/foo-.service.d/a.conf")
}

func TestFilesBelowALinkGoWhereItLeads(test *testing.T) {
	t := newFixture(test)
	t.recipes = "{match: [frozen], reason: r, frozen: true}"
	t.vendor("links", deb.File{Path: "/opt/v/system", Link: "/usr/lib/T"}, deb.File{Path: "/opt/v/lib", Link: "lib64"}, debtest.Text("/opt/v/lib64/a", "x"),
		deb.File{Path: "/opt/v/loop", Link: "loop/x"})
	t.vendor("files", plainFiles("/opt/v/system/libz.so.1 /opt/v/lib/b")...)
	t.vendor("rival\nConflicts: links", plainFiles("/opt/v/lib/c")...)
	t.vendor("frozen", plainFiles("/opt/v/system/libc.so.6")...)
	t.vendor("looped", plainFiles("/opt/v/loop/d")...)
	t.repack()
	t.ours("mofed-links").wantTree("/opt/v/system -> ../mofed/lib", "/opt/v/lib -> lib64", "/opt/v/lib64/a", "/opt/v/loop -> loop/x")
	t.ours("mofed-files").wantTree("/opt/mofed/lib/libz.so.1", "/opt/v/lib64/b")
	t.ours("mofed-files").wantFields("Depends", "mofed-links=V, mofed-env=V")
	t.ours("mofed-rival").wantTree("/opt/v/lib/c")
	testenv.Contains(t, t.leftOut(), "frozen: it ships /opt/v/system, but mofed-links makes /opt/v/system a link", "looped: ")
}

func TestOurOwnLinkGivesWayToADirectory(test *testing.T) {
	t := newFixture(test)
	t.recipes = "{match: [frozen], reason: r, frozen: true}"
	t.vendor("reader", debtest.Text("/usr/share/data/set", "x"), t.elf("/opt/reader", elftest.Library{Strings: []string{"/usr/share/data/set"}}))
	t.vendor("frozen", plainFiles("/usr/share/data/set/a /usr/share/data/set/b")...)
	t.repack()
	t.ours("mofed-frozen").wantTree("/usr/share/data/set/a", "/usr/share/data/set/b")
	t.equal("dropped", t.ours("mofed-reader").changes(ConfinedFile), "/usr/share/data/set")
}

func TestNoLinkTakesThePlaceOfASharedDirectory(test *testing.T) {
	t := newFixture(test)
	t.recipes = "{match: [frozen], reason: r, frozen: true}"
	names := strings.Fields("/lib /usr/lib64 /usr/share/doc /opt/mofed /etc/mofed /etc/modprobe.d")
	t.vendor("links", mapped(names, func(name string) deb.File { return deb.File{Path: name, Link: "/usr/lib/T"} })...)
	t.vendor("frozen", deb.File{Path: "/opt/mofed/lib", Link: "/usr/lib/T"})
	t.vendor("files", plainFiles("/usr/lib64/libz.so.1 /etc/modprobe.d/n.conf")...)
	t.repack()
	t.equal("dropped", t.ours("mofed-links").changes(ConfinedFile), strings.Join(names, " "))
	t.ours("mofed-files").wantTree("/opt/mofed/lib/libz.so.1", "/etc/modprobe.d/n.conf")
	t.equal("left out", t.leftOut(), "frozen: it is frozen and ships /opt/mofed/lib, where a directory must be")
}

// Wherever the vendor puts a file, and whether or not a program names it, the package is published with it and passes the proof.
func TestRandomPathsComeOutSafe(test *testing.T) {
	dirs := strings.Fields(`/ /etc /etc/default /etc/init.d /etc/foo /etc/cron.d /etc/udev /etc/udev/rules.d /etc/systemd/system /etc/systemd/system/foo.service.d /etc/rdma /run/systemd/system
		/lib/systemd /lib/systemd/system /lib/udev /lib/modules /sbin /usr /usr/games /usr/lib/T/tls /usr/share /usr/local /usr/local/sbin /usr/local/etc /usr/src /var /var/lib /var/run /opt /srv`)
	names := strings.Fields("foo foo.service foo.socket 60-foo.rules libz.so.1 passwd iptables novel novel.d other.conf cron")
	for seed := range uint64(8) {
		test.Run(fmt.Sprint(seed), func(test *testing.T) {
			t, random := newFixture(test), rand.New(rand.NewPCG(seed, 11))
			var paths []string
			for _, i := range random.Perm(len(names)) {
				paths = append(paths, strings.TrimSuffix(dirs[random.IntN(len(dirs))], "/")+"/"+names[i]+[]string{"", "", "/" + fmt.Sprint(i)}[random.IntN(3)])
			}
			t.vendor("novel", append(plainFiles(strings.Join(paths, " ")), t.elf("/usr/bin/reader", elftest.Library{Strings: paths[:6]}))...)
			t.repack()
			kept := 0
			for _, file := range t.ours("mofed-novel").Files {
				kept += min(len(file.From), 1)
			}
			t.equal(fmt.Sprint("files kept of ", paths), fmt.Sprint(kept), fmt.Sprint(len(paths)+1))
		})
	}
}

func TestSymbolVersionsDecide(test *testing.T) {
	t := newFixture(test)
	needs := func(soname, version string) elftest.Library {
		return elftest.Library{Needed: []string{soname}, Versions: map[string]string{soname: version}}
	}
	t.recipes = "{match: [host], reason: r, optional: [mod_*]}"
	t.vendor("lib", t.elf("/usr/lib/libv.so.1.0", elftest.Library{Soname: "libv.so.1", Defines: "V_1"}), deb.File{Path: "/usr/lib/libv.so.1", Link: "libv.so.1.0"})
	t.vendor("fits", t.elf("/opt/fits/a", needs("libv.so.1", "V_1")), t.elf("/opt/fits/b", needs("libz.so.1", "ZLIB_1.2.9")))
	t.vendor("newer", t.elf("/opt/newer/a", needs("libv.so.1", "V_2")))
	t.vendor("newer-libc", t.elf("/opt/newer/b", needs("libc.so.6", "GLIBC_2.38")))
	t.vendor("host", t.elf("/opt/host/mod_a.so", needs("libv.so.1", "V_2")), t.elf("/opt/host/mod_b.so", needs("libc.so.6", "GLIBC_2.38")))
	t.repack()
	t.ours("mofed-fits").wantFields("Depends", "mofed-lib=V, mofed-env=V, zlib1g (>= 1.2.9)")
	t.ours("mofed-host").wantFields("Depends", "mofed-env=V")
	t.equal("left out", t.leftOut(), `newer: /opt/newer/a needs the symbol version V_2, which its libv.so.1 on bookworm lacks
newer-libc: /opt/newer/b needs the symbol version GLIBC_2.38, which its libc.so.6 on bookworm lacks`)
}
