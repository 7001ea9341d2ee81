package repack

import (
	"bytes"
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/elfinfo"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/elftest"
	"mofedeb/internal/testkit/testenv"
)

func needing(sonames string) elftest.Library { return elftest.Library{Needed: strings.Fields(sonames)} }

func TestRunPathsAndDependenciesFollowFromNeeded(test *testing.T) {
	t := newFixture(test)
	t.vendor("libfoo1", t.elf("/usr/lib/libfoo.so.1.0", elftest.Library{Soname: "libfoo.so.1"}), deb.File{Path: "/usr/lib/libfoo.so.1", Link: "libfoo.so.1.0"})
	t.vendor("plugins", debtest.Text("/usr/share/p", "the vendor's lacks libefa"))
	t.vendor("sdk", t.elf("/opt/mellanox/sdk/lib/libsdk.so.3", elftest.Library{Soname: "libsdk.so.3", Needed: []string{"libc.so.6"}}),
		debtest.Text("/etc/ld.so.conf.d/sdk.conf", "# note\n/opt/mellanox/sdk/lib\n"))
	t.vendor("bundler", t.elf("/opt/other/libz.so.1", elftest.Library{Soname: "libz.so.1"}))
	t.vendor("mpi\nArchitecture: all",
		t.elf("/usr/mpi/x/bin/run", elftest.Library{Needed: strings.Fields("libmpi.so.40 libfoo.so.1 libsdk.so.3 libz.so.1 libefa.so.1"), RunPath: "/tmp/build/lib:$ORIGIN/../lib:lib"}),
		t.elf("/usr/mpi/x/lib/libmpi.so.40", elftest.Library{Soname: "libmpi.so.40", Needed: []string{"libc.so.6"}}))
	t.repack()
	mpi := t.ours("mofed-mpi")
	t.equal("RUNPATH", mpi.runPath("/usr/mpi/x/bin/run"), "/usr/mpi/x/lib:/opt/mofed/lib:/opt/mellanox/sdk/lib")
	t.equal("a library that needs only Debian's", mpi.runPath("/usr/mpi/x/lib/libmpi.so.40"), "")
	mpi.wantFields("Depends", "mofed-libfoo1=V, mofed-sdk=V, mofed-env=V, zlib1g, plugins, libc6", "Architecture", t.suite.Architecture())
}

func TestMissingLibraries(test *testing.T) {
	t := newFixture(test)
	t.recipes = "{match: [host], reason: plug-ins, optional: [mod_*]}"
	t.vendor("cuda-user\nDepends: libcudart12, libnvidia-compute | libnvidia-ml1, libnvidia-tesla-cuda1 | libcuda1",
		t.elf("/usr/lib/x/a.so", needing("libcuda.so.1 libcudart.so.12 libnvidia-ml.so.1 libnvToolsExt.so.1")))
	t.vendor("host", t.elf("/usr/lib/host/mod_a.so", needing("libgone.so.1 libz.so.1")))
	t.vendor("old", t.elf("/usr/bin/old", needing("libgone.so.1")))
	t.repack()
	t.ours("mofed-cuda-user").wantFields("Depends", "mofed-env=V", "Recommends", "",
		"Suggests", "libcuda1 | libcuda.so.1, libcudart12 | libcudart.so.12, libnvidia-ml1 | libnvidia-ml.so.1, libnvtoolsext1")
	t.ours("mofed-host").wantFields("Depends", "mofed-env=V", "Suggests", "zlib1g")
	t.equal("left out", t.leftOut(), "old: /usr/bin/old needs libgone.so.1, which neither the bundle nor Debian bookworm has")
}

func TestCompiledInPathsStillLeadToTheFiles(test *testing.T) {
	t := newFixture(test)
	t.vendor("novel", append(plainFiles("/usr/lib/T/foo/libv.so /usr/share/foo/table /usr/share/novel/data /etc/foo/foo.conf /usr/share/man/man1/n.1"),
		t.elf("/usr/bin/foo", elftest.Library{Strings: []string{
			"/usr/lib/T/foo/lib%s.so", "/usr/share/foo/table", "/usr/share/novel/%s", "/etc/foo/foo.conf", "/usr/share/man", "/usr/lib/T/food", "/etc/passwd",
		}}))...)
	t.repack()
	novel := t.ours("mofed-novel")
	program := novel.content("/opt/mofed/bin/foo")
	pad := strings.Repeat("/", len(withTriplet("/usr/lib/T"))-len("/opt/mofed/lib"))
	testenv.Contains(t, program, "/opt/mofed/lib"+pad+"/foo/lib%s.so\x00", "/opt/mofed/foo/table\x00", "/usr/share/novel/%s", "/usr/share/man\x00", withTriplet("/usr/lib/T/food"))
	t.equal("the alias", novel.files["/opt/mofed/foo/table"].Link, "../share/foo/table")
	t.equal("the old path", novel.files["/usr/share/novel/data"].Link, "/opt/mofed/share/novel/data")
	t.equal("reported", novel.changes(UnpatchablePath), "/opt/mofed/bin/foo")
}

func TestAStringIsPatchedOnlyWhereAPathStarts(test *testing.T) {
	t := newFixture(test)
	patched := strings.Fields("@ -L@ dir=@ /a:@ file://@ ${D:-@}")
	kept := strings.Fields("/srv/guest@ %s@ .@ ${ROOT}@ guest@")
	with := func(name string, texts []string) []string {
		return mapped(texts, func(text string) string { return strings.Replace(text, "@", withTriplet(name), 1) + "/end" })
	}
	t.vendor("novel", append(plainFiles("/usr/lib/T/foo/libv.so /usr/share/novel/data"),
		t.elf("/usr/bin/foo", elftest.Library{Strings: append(with("/usr/lib/T/foo", append(patched, kept...)), "/srv/usr/share/novel/data", "/lib/T/foo/libv.so")}))...)
	t.repack()
	novel := t.ours("mofed-novel")
	moved, _ := padded(withTriplet("/usr/lib/T/foo"), "/opt/mofed/lib/foo")
	for _, want := range append(with(moved, patched), with("/usr/lib/T/foo", kept)...) {
		testenv.Contains(t, novel.content("/opt/mofed/bin/foo"), want+"\x00")
	}
	short, _ := padded(withTriplet("/lib/T/foo/libv.so"), "/opt/mofed/lib/foo/libv.so")
	testenv.Contains(t, novel.content("/opt/mofed/bin/foo"), "\x00"+short+"\x00")
	t.equal("a link for the middle of a path", novel.files["/usr/share/novel/data"].Link, "")
}

func TestPatchesNameTheirFile(test *testing.T) {
	t := newFixture(test)
	t.vendor("novel", t.elf("/usr/lib/libn.so.1", elftest.Library{Strings: []string{"/etc/novel-providers.d"}}))
	t.recipes = "{match: [novel], reason: r, patch: [{file: libn.*, from: /etc/novel-providers.d, to: /etc/mofed/n}, {file: absent, from: /a, to: /b}]}"
	t.repack()
	testenv.Contains(t, t.ours("mofed-novel").content("/opt/mofed/lib/libn.so.1"), "/etc/mofed///////////n\x00")
	t.equal("skipped", t.ours("mofed-novel").changes(SkippedPatch), "absent")

	t.recipes = "{match: [novel], reason: r, patch: [{file: libn.*, from: /etc/elsewhere, to: /etc/mofed/n}]}"
	t.wantFailure("/usr/lib/libn.so.1", `lacks the string "/etc/elsewhere"`)
	t.recipes = "{match: [novel], reason: r, patch: [{file: libn.*, from: /etc/novel-providers.d, to: /etc/mofed/novel-providers.d}]}"
	t.wantFailure("is longer than")
}

func TestTextFilesFollow(test *testing.T) {
	t := newFixture(test)
	text := func(name, content string) deb.File { return debtest.Executable(name, withTriplet(content)) }
	t.vendor("novel", text("/usr/sbin/foo", "#!/bin/sh\nso=${SO:-/usr/lib/n/a.so}\n/sbin/foo -x $ROOT/usr/sbin/foo /usr/sbin/food /usr/bin/env\nsystemctl start foo-port@$1.service\n"),
		text("/usr/lib/n/a.so", "x"), text("/usr/lib/libn.so", "x"),
		text("/usr/lib/T/pkgconfig/n.pc", "prefix=/usr\nlibdir=${prefix}/lib/T\nincludedir=/usr/include\nLibs: -L${libdir} -ln \n"),
		text("/usr/lib/libn.la", "dependency_libs=' -L/usr/lib /usr/lib/libn.so /usr/lib/T/libz.la'\nlibdir='/usr/lib'\n"),
		text("/usr/lib/cmake/n/n-targets.cmake", "set(prefix \"/usr\")\n"),
		text("/lib/systemd/system/foo.service", "[Service]\nWants=foo-port@a.service other.service\nExecStart=/usr/sbin/foo\n"), text("/lib/systemd/system/foo-port@.service", "[Unit]\n"))
	t.repack()
	for name, want := range map[string]string{
		"/opt/mofed/sbin/foo":                       "#!/bin/sh\nexport PATH=\"/opt/mofed/bin:/opt/mofed/sbin:${PATH:-" + systemPath + "}\"; so=${SO:-/opt/mofed/lib/n/a.so}\n/opt/mofed/sbin/foo -x $ROOT/usr/sbin/foo /usr/sbin/food /usr/bin/env\nsystemctl start mofed-foo-port@$1.service\n",
		"/opt/mofed/lib/pkgconfig/n.pc":             "prefix=/opt/mofed\nlibdir=${prefix}/lib\nincludedir=/opt/mofed/include\nLibs: -L${libdir} -ln -Wl,-rpath,${libdir}\n",
		"/opt/mofed/lib/libn.la":                    "dependency_libs=' -L/opt/mofed/lib /opt/mofed/lib/libn.so /usr/lib/T/libz.la'\nlibdir='/opt/mofed/lib'\n",
		"/opt/mofed/lib/cmake/n/n-targets.cmake":    "set(prefix \"/opt/mofed\")\n",
		"/usr/lib/systemd/system/mofed-foo.service": "[Service]\nWants=mofed-foo-port@a.service other.service\nExecStart=/opt/mofed/sbin/foo\n",
	} {
		t.equal(name, t.ours("mofed-novel").content(name), want)
	}
}

func TestPaddingKeepsLengthMeaningAndTail(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	name := func(parts int) (text string) {
		for range parts {
			text += "/" + []string{"a", "lib", "mofed", "x86_64-linux-gnu"}[random.IntN(4)]
		}
		return text
	}
	for range 2000 {
		tail := name(random.IntN(3))
		from, to := name(1+random.IntN(3))+tail, name(1+random.IntN(3))+tail
		got, fits := padded(from, to)
		if fits != (len(to) <= len(from)) || fits && (len(got) != len(from) || path.Clean(got) != to || !strings.HasSuffix(got, tail)) {
			t.Fatalf("%s to %s: %s, %v", from, to, got, fits)
		}
	}
}

func TestAStringIsFoundOnceWhereverChunksEnd(t *testing.T) {
	const needle = "/etc/needle"
	for at := 1<<20 - len(needle) - 1; at <= 1<<20+1; at++ {
		data := make([]byte, 1<<20+100)
		copy(data[at:], needle)
		var found []int64
		_ = eachChunk(bytes.NewReader(data), []elfinfo.Range{{Size: int64(len(data))}}, len(needle), func(offset int64, chunk []byte, own int) error {
			for i := range occurrences(chunk, own, needle) {
				found = append(found, offset+int64(i))
			}
			return nil
		})
		if len(found) != 1 || found[0] != int64(at) {
			t.Errorf("at %d: found %v", at, found)
		}
	}
}

func FuzzReplacePaths(f *testing.F) {
	f.Add("a=${B:-/usr/lib/x} -L/lib/. /etc/../y")
	f.Fuzz(func(t *testing.T, line string) {
		same := replacePaths(line, func(name string) string {
			if !path.IsAbs(name) || path.Clean(name) != name {
				t.Errorf("asked about %q", name)
			}
			return name
		})
		if same != line {
			t.Errorf("%q became %q", line, same)
		}
	})
}
