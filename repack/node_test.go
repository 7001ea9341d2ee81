package repack

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/elftest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
	"mofedeb/resolver"
)

// A hostile bundle is repacked for the real bookworm. There dpkg, systemd and the loader say what became of it.
func TestDebianIsUnharmedOnANode(test *testing.T) {
	t := newFixture(test)
	root := testroot.New(t.T, "bookworm", "ibacm", "iptables", "libfabric1", "procps", "systemd")
	var err error
	t.suite, err = resolver.Load(t.Context(), debindex.Options{Suite: "bookworm", Architecture: runtime.GOARCH, CacheDir: testenv.CacheDir(t)})
	t.must(err)

	t.vendor("mft", plainFiles("/usr/local/bin/ls /etc/ld.so.preload /etc/systemd/system/ssh.service")...)
	t.vendor("ibacm", debtest.Executable("/usr/sbin/ibacm", "#!/bin/sh\n"), debtest.Text("/lib/systemd/system/ibacm.service", "[Service]\nExecStart=/usr/sbin/ibacm\n[Install]\nAlias=ssh.service acm.service\n"),
		debtest.Text("/lib/systemd/system/ibacm.service.d/vendor.conf", "[Service]\nExecStart=\nExecStart=/usr/sbin/ibacm --vendor\n"))
	t.vendor("commands", append(plainFiles("/usr/sbin/iptables /usr/bin/pager /usr/local/bin/ps"), t.elf("/usr/bin/caller", elftest.Library{Strings: []string{"/usr/local/bin/ps"}}))...)
	t.vendor("link", deb.File{Path: "/opt/v/lib", Link: "/usr/lib/T"})
	t.vendor("through", debtest.Text("/opt/v/lib/libz.so.1", "the vendor's"))
	t.vendor("clock\nDepends: chrony", plainFiles("/opt/v/clock")...)

	t.vendor("verbs", t.elf("/usr/lib/libibverbs.so.1", elftest.Library{Soname: "libibverbs.so.1"}),
		t.elf("/usr/lib/librdmacm.so.1", elftest.Library{Soname: "librdmacm.so.1"}),
		t.elf("/usr/lib/libcm.so.1", elftest.Library{Soname: "libcm.so.1", Needed: []string{"librdmacm.so.1", "libibverbs.so.1"}}))
	t.vendor("host", t.elf("/usr/lib/libhost.so.1", elftest.Library{Soname: "libhost.so.1"}), t.elf("/usr/lib/host/plugin.so", needing("libcm.so.1")))
	t.vendor("fabric", t.elf("/opt/v/direct", needing("libfabric.so.1 libcm.so.1")), t.elf("/opt/v/by-plugin", needing("libfabric.so.1 libhost.so.1")),
		t.elf("/opt/v/debian-only", needing("libfabric.so.1")))
	cxx := func(version string) elftest.Library {
		return elftest.Library{Needed: []string{"libstdc++.so.6"}, Versions: map[string]string{"libstdc++.so.6": version}}
	}
	versions := strings.Fields("GLIBCXX_3.4.30 GLIBCXX_3.4.31 GLIBCXX_3.4.32 GLIBCXX_3.4.99 CXXABI_1.3.13 CXXABI_1.3.14")
	for i, version := range versions {
		t.vendor(fmt.Sprint("cxx", i), t.elf("/opt/v/"+version, cxx(version)))
	}

	t.vendor("first\nPre-Depends: second", t.elf("/usr/lib/libfirst.so.1", elftest.Library{Soname: "libfirst.so.1"}))
	t.vendor("second", t.elf("/usr/bin/second", needing("libfirst.so.1")))
	t.vendor("bounded", plainFiles("/opt/v/bounded")...)
	operators := strings.Fields("<< <= = >= >>")
	for i, operator := range operators {
		t.vendor(fmt.Sprintf("rival%d\nConflicts: bounded (%s 1.0-1)", i, operator), plainFiles(fmt.Sprint("/opt/v/rival", i))...)
	}

	t.must(t.try())
	proof, err := t.suite.Prove(t.Context(), mapped(t.written, func(w Written) resolver.Package { return w.Package }), resolver.ProofOptions{With: []string{}})
	t.must(err)
	t.must(proof.Err())
	testenv.Contains(t, t.leftOut(), "mft: it is frozen and ships /usr/local/bin/ls")
	testenv.Contains(t, strings.Join(proof.Notes, "\n"), "chrony, a dependency of mofed-clock, makes apt remove ", "systemd-timesyncd",
		"mofed-fabric runs Debian's libfabric.so.1 on the bundle's libibverbs.so.1")

	ours := t.TempDir()
	for i, written := range t.written {
		t.must(os.Link(written.Path, filepath.Join(ours, strings.TrimPrefix(t.plan.Packages[i].Name, "mofed-")+".deb")))
	}
	root.Bind(ours, "/ours")
	root.Bind(t.dir, "/vendor")
	const debians = `for name in ls ps iptables pager; do readlink -f "$(command -v $name)"; done
		find /usr/local /etc/alternatives /usr/lib/*-linux-gnu/libz* /usr/sbin -printf '%p %l %s\n' | grep -v '^/usr/sbin ' | sort | md5sum`
	before := root.Run(debians)
	root.Run("cd /ours; dpkg -i env.deb ibacm.deb commands.deb link.deb through.deb verbs.deb host.deb fabric.deb first.deb second.deb bounded.deb")
	t.equal("Debian's commands and libraries", root.Run(debians), before)
	t.equal("the file below the link", root.Run("cat /opt/v/lib/libz.so.1"), "the vendor's")

	t.equal("aliases", root.Run("systemctl --quiet enable mofed-ibacm; cd /etc/systemd/system; find . -lname '*mofed*'"), "./acm.service\n")
	for unit, want := range map[string]string{"ibacm": "/usr/sbin/ibacm --systemd", "mofed-ibacm": "/opt/mofed/sbin/ibacm --vendor"} {
		dump := root.Run("SYSTEMD_LOG_LEVEL=debug systemd-analyze verify --man=no " + unit + ".service 2>&1 | sed -n 's/.*Command Line: //p'")
		t.equal(unit+" runs", strings.TrimSpace(dump), want)
	}

	for program, want := range map[string]string{"direct": "/opt/mofed/lib", "by-plugin": "/opt/mofed/lib", "debian-only": "/lib/T"} {
		loaded := root.Run("ldd /opt/v/" + program + " 2>/dev/null | sed -n 's,.*=> \\(.*\\)/libibverbs.so.1 .*,\\1,p'")
		t.equal(program+" gets libibverbs from", strings.TrimSpace(loaded), want)
	}
	t.equal("a second library that is at stake", root.Run("ldd /opt/v/direct 2>/dev/null | grep -o '=> .*/librdmacm'"), "=> /opt/mofed/lib/librdmacm\n")
	for i, version := range versions {
		report := root.Run(fmt.Sprintf("dpkg-deb -x /vendor/cxx%d_*.deb /tmp; ldd /tmp/opt/v/%s 2>&1", i, version))
		t.equal(version+" is left out", fmt.Sprint(strings.Contains(t.leftOut(), version)), fmt.Sprint(strings.Contains(report, "not found")))
	}
	for i, operator := range operators {
		_, err := root.Try(fmt.Sprintf("dpkg -i /ours/rival%d.deb", i))
		t.equal("dpkg refuses a conflict with "+operator, fmt.Sprint(err != nil), fmt.Sprint(strings.Contains(operator, "=")))
	}

	root.Run("dpkg --purge $(dpkg-query -Wf '${Package} ' 'mofed-*')")
	t.equal("after the purge", root.Run(debians), before)
}
