package repack

import (
	"io"
	"os"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/elftest"
	"mofedeb/internal/testkit/testenv"
)

func plainFiles(names string) []deb.File {
	return mapped(strings.Fields(names), func(name string) deb.File { return debtest.Executable(name, "data") })
}

func TestAPackageThatNoRecipeNamesIsPlacedSafely(test *testing.T) {
	t := newFixture(test)
	t.vendor("novel", plainFiles(`/usr/bin/foo /sbin/novel /usr/sbin/novel_uninstall.sh /lib/T/libn.a /usr/lib64/n/data /usr/include/n.h /usr/share/man/man1/n.1
		/usr/local/bin/local /usr/share/doc/novel/README /usr/mpi/gcc/x/lib/a /opt/mellanox/n/a /etc/novel/n.conf /etc/foo/foo.conf /etc/foo/extra.conf /etc/cron.d/novel
		/etc/profile.d/n.sh /etc/ld.so.conf.d/n.conf /etc/libibverbs.d/n.driver /etc/rdma/n.conf /etc/udev/rules.d/60-foo.rules /lib/udev/rules.d/61-n.rules
		/etc/systemd/system/multi-user.target.wants/n.service /usr/lib/debug/.build-id/ab/cd.debug /usr/lib/debug/.dwz/foo.debug /usr/lib/debug/usr/bin/foo`)...)
	t.repack()
	novel := t.ours("mofed-novel")
	novel.wantTree("/opt/mofed/bin/foo", "/opt/mofed/sbin/novel", "/usr/sbin/novel -> /opt/mofed/sbin/novel", "/opt/mofed/lib/libn.a", "/opt/mofed/lib/n/data",
		"/opt/mofed/include/n.h", "/opt/mofed/share/man/man1/n.1", "/opt/mofed/bin/local", "/usr/share/doc/mofed-novel/README", "/usr/mpi/gcc/x/lib/a", "/opt/mellanox/n/a",
		"/etc/novel/n.conf", "/etc/mofed/foo/foo.conf", "/etc/mofed/foo/extra.conf", "/etc/mofed/cron.d/novel", "/etc/mofed/verbs/n.driver", "/etc/rdma/n.conf",
		"/etc/udev/rules.d/60-mofed-foo.rules", "/usr/lib/udev/rules.d/61-n.rules",
		"/usr/lib/debug/.build-id/ab/cd.debug", "/opt/mofed/lib/debug/.dwz/foo.debug", "/usr/lib/debug/opt/mofed/bin/foo")
	t.equal("dropped", novel.changes(DroppedFile),
		"/usr/sbin/novel_uninstall.sh /etc/profile.d/n.sh /etc/ld.so.conf.d/n.conf /etc/systemd/system/multi-user.target.wants/n.service")
}

func TestLinksModesAndChecksumsSurviveUnderDpkg(test *testing.T) {
	t := newFixture(test)
	long := "/usr/share/n/" + strings.Repeat("very-long-name/", 20) + "end"
	program := t.elf("/usr/sbin/foo", elftest.Library{Needed: []string{"libc.so.6"}})
	program.Mode = 0o4750
	t.vendor("novel", program, debtest.Text(long, "text"), debtest.Text("/etc/foo/foo.conf", "x"),
		deb.File{Path: "/usr/lib/a-first", Kind: deb.HardLink, Link: "/usr/sbin/foo"},
		deb.File{Path: "/var/lib/novel", Kind: deb.Directory, Mode: 0o700},
		deb.File{Path: "/usr/lib/T/absolute", Link: long}, deb.File{Path: "/usr/lib/T/relative", Link: "../../sbin/foo"},
		deb.File{Path: "/usr/lib/T/debians", Link: "../../../lib/T/libz.so.1"}, deb.File{Path: "/usr/lib/T/libfoo.so", Link: "libfoo.so.1"},
		deb.File{Path: "/sbin/foo", Link: "/usr/sbin/foo"})
	t.repack()
	novel := t.ours("mofed-novel")
	moved := strings.Replace(long, "/usr", "/opt/mofed", 1)
	novel.wantTree("/opt/mofed/lib/a-first", "/opt/mofed/sbin/foo -> /opt/mofed/lib/a-first", moved, "/etc/mofed/foo/foo.conf",
		"/opt/mofed/lib/absolute -> .."+long[len("/usr"):], "/opt/mofed/lib/relative -> ../sbin/foo",
		"/opt/mofed/lib/debians -> /usr/lib/T/libz.so.1", "/opt/mofed/lib/libfoo.so -> libfoo.so.1")
	root := t.TempDir()
	dpkg := "dpkg --root=" + root + " --log=/dev/null --force-not-root --force-bad-path --force-depends "
	t.equal("installed", testenv.Run(t, "sh", "-ec", "cd "+root+"; "+dpkg+"-i "+novel.path+" >/dev/null 2>&1; "+dpkg+"--verify; md5sum --quiet -c var/lib/dpkg/info/*.md5sums;"+
		"stat -c '%a %h' opt/mofed/sbin/foo; stat -c %a var/lib/novel; cat opt/mofed/lib/absolute var/lib/dpkg/info/*.conffiles"),
		"4750 2\n700\ntext/etc/mofed/foo/foo.conf\n")
}

func TestTwoFilesCannotShareADestination(test *testing.T) {
	t := newFixture(test)
	t.vendor("novel", plainFiles("/usr/lib/a /usr/lib/T/a")...)
	t.wantFailure("would both be /opt/mofed/lib/a", "recipe")
}

func TestNothingIsWrittenThroughALink(test *testing.T) {
	t := newFixture(test)
	t.vendor("novel", deb.File{Path: "/usr/lib/a", Link: "/etc"}, debtest.Text("/usr/lib/T/a/passwd", "x"))
	t.wantFailure("/opt/mofed/lib/a would be both a symlink and a directory")
}

func TestAFrozenPayloadIsCopiedStillCompressed(test *testing.T) {
	t := newFixture(test)
	t.recipes = "{match: [tools], reason: licence, frozen: true}"
	t.vendor("libfoo1", t.elf("/usr/lib/T/libfoo.so.1", elftest.Library{Soname: "libfoo.so.1"}))
	t.vendor("tools", t.elf("/usr/bin/flint", elftest.Library{Needed: []string{"libfoo.so.1"}}), debtest.Text("/etc/tools.conf", "/usr/lib/T/libfoo.so.1"))
	t.repack()
	payload := func(name string) string {
		archive, err := deb.Open(name)
		t.must(err)
		defer archive.Close()
		data, err := io.ReadAll(archive.Payload().Content)
		t.must(err)
		return string(data)
	}
	tools := t.ours("mofed-tools")
	if payload(tools.path) != payload(t.debs[1]) {
		t.Error("the payload changed")
	}
	// It cannot be given a RUNPATH, so it needs Debian's library.
	tools.wantFields("Depends", "mofed-env=V, libfoo1", "Provides", "tools (= 1.0-1)")
	t.equal("conffiles", string(tools.members["conffiles"]), "/etc/tools.conf\n")
}

func TestAnotherPrefix(test *testing.T) {
	t := newFixture(test)
	t.options.Prefix = "/usr/lib/mofed"
	t.vendor("novel", t.elf("/usr/bin/novel", elftest.Library{Needed: []string{"libc.so.6"}, Strings: []string{"/usr/share/foo/table"}}), debtest.Text("/usr/share/foo/table", "x"))
	t.repack()
	novel := t.ours("mofed-novel")
	novel.wantTree("/usr/lib/mofed/bin/novel", "/usr/bin/novel -> ../lib/mofed/bin/novel", "/usr/lib/mofed/share/foo/table", "/etc/mofed/foo/table -> /usr/lib/mofed/share/foo/table")
	testenv.Contains(t, novel.content("/usr/lib/mofed/bin/novel"), "/etc/mofed/foo/table\x00")
	for _, prefix := range []string{"/usr", "/usr/lib/systemd", "opt/x", "/opt/a b", "/opt/../etc", "/opt/$(id)"} {
		t.options.Prefix = prefix
		t.wantFailure("cannot be the prefix")
	}
}

func TestADamagedPayloadIsNamed(test *testing.T) {
	t := newFixture(test)
	t.vendor("novel", debtest.Text("/usr/bin/a", strings.Repeat("abc", 100)))
	data, err := os.ReadFile(t.debs[0])
	t.must(err)
	data[len(data)-10] ^= 0xff
	t.must(os.WriteFile(t.debs[0], data, 0o644))
	t.wantFailure("cannot read novel_1.0-1", "--exclude novel")
}
