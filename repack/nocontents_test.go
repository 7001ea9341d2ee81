package repack

import (
	"runtime"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/resolver"
)

// Without Debian's file lists, no link stays at an old path. A script that tests for its helpers would skip them in silence.
func TestAnInitScriptFindsItsHelpersWithoutContents(test *testing.T) {
	t := newFixture(test)
	var err error
	t.suite, err = resolver.NewSuite("bookworm", runtime.GOARCH, "Package: libc6\nVersion: 2.36\nArchitecture: all\n", nil)
	t.must(err)
	t.vendor("tools", debtest.Executable("/sbin/tune", "#!/bin/sh\n"), debtest.Executable("/usr/sbin/pin", "#!/bin/sh\n"))
	t.vendor("mlnx-ofed-kernel-utils\nDepends: tools",
		debtest.Executable("/etc/init.d/openibd", "#!/bin/bash\nFUNCS=\"/usr/share/mlnx_ofed/funcs\"\n. $FUNCS\n"),
		debtest.Text("/usr/share/mlnx_ofed/funcs", "start() {\n\t[ -x /sbin/tune ] && /sbin/tune load\n\t[ -x /usr/sbin/pin ]\n}\n"))
	t.must(t.try())
	utils := t.ours("mofed-kernel-utils")
	testenv.Contains(t, utils.content("/etc/init.d/openibd"), `FUNCS="/opt/mofed/share/mlnx_ofed/funcs"`)
	testenv.Contains(t, utils.content("/opt/mofed/share/mlnx_ofed/funcs"), "[ -x /opt/mofed/sbin/tune ] && /opt/mofed/sbin/tune load", "[ -x /opt/mofed/sbin/pin ]")
}

func TestADirectoryThatProgramsReadStaysWithoutContents(test *testing.T) {
	t := newFixture(test)
	var err error
	t.suite, err = resolver.NewSuite("bookworm", runtime.GOARCH,
		"Package: libc6\nVersion: 2.36\nArchitecture: all\n\nPackage: opensm\nVersion: 3.3\nArchitecture: all\n\nPackage: rdma-core\nVersion: 44\nArchitecture: all\n", nil)
	t.must(err)
	t.vendor("opensm", deb.File{Path: "/etc/opensm", Kind: deb.Directory, Mode: 0o755}, debtest.Executable("/usr/sbin/opensm", "#!/bin/sh\ncat /etc/opensm/opensm.conf\n"))
	t.must(t.try())
	opensm := t.ours("mofed-opensm")
	t.equal("reported", opensm.changes(ConfinedFile), "")
	testenv.Contains(t, opensm.content("/opt/mofed/sbin/opensm"), "cat /etc/opensm/opensm.conf")
}
