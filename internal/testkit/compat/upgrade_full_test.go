//go:build full

package compat

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/sample"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testroot"
)

// Both called themselves 1.0.0.
const firstRelease, secondRelease = "c6da09f", "c64c40e"

// releasedProgram builds a release from this checkout's history.
func releasedProgram(t *testing.T, commit string) string {
	dir := t.TempDir()
	testenv.Run(t, "git", "-C", "../../..", "archive", "--output", dir+"/source.tar", commit)
	testenv.Run(t, "tar", "-C", dir, "-xf", dir+"/source.tar")
	testenv.Run(t, "env", "CGO_ENABLED=0", "go", "-C", dir, "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", "mofedeb", "./cmd/mofedeb")
	return filepath.Join(dir, "mofedeb")
}

func (d *desk) node() *testroot.Root {
	root := testroot.New(d.t, "bookworm", "ibsim-utils", "ibverbs-providers", "ibverbs-utils", "libfabric-bin", "openmpi-bin", "perl", "rdma-core", "ucx-utils")
	root.Bind(d.path("repository"), "/srv/mofed")
	root.WriteFile("/etc/apt/sources.list.d/mofed.list", []byte("deb [signed-by=/srv/mofed/mofedeb-archive-keyring.gpg] file:/srv/mofed bookworm non-free\n"), 0o644)
	root.Run(update)
	return root
}

const update = "apt-get update --error-on=any -o Dir::Etc::sourcelist=sources.list.d/mofed.list -o Dir::Etc::sourceparts=- -o APT::Get::List-Cleanup=0"

func TestANodeOfEachReleaseUpgradesToToday(t *testing.T) {
	for _, commit := range []string{firstRelease, secondRelease} {
		t.Run(commit, func(t *testing.T) { upgradeFrom(t, releasedProgram(t, commit)) })
	}
}

func upgradeFrom(t *testing.T, program string) {
	d := newDesk(t, program)
	build := "build " + sampletest.Bundle(t).Tarball + " --suite bookworm --out repository --key key.asc"
	d.run(0, build)
	root := d.node()
	root.Run("apt-get install -y --no-remove mofed-all-user-only mofedeb")
	root.Run("echo '# the site' >>/etc/mofed/ib-diags/ibdiag.conf")
	installed := func() string {
		return root.Run(`dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n' 'mofed-*' | grep ^installed`)
	}
	before := installed()
	testenv.Contains(t, before, "mofed-ucx ", "+mofedeb1~")

	d.program = testexe.Path(t)
	d.run(0, build+" --release 24.04-0.7.0.0")
	d.run(0, "repo verify repository")
	testenv.Contains(t, string(d.run(0, "repo list repository")), sample.Version, "24.04-0.7.0.0")
	root.Run(update + "; apt-get -y --no-remove full-upgrade </dev/null; apt-get check; test -z \"$(dpkg --audit)\"")

	after := installed()
	for line := range strings.Lines(before) {
		name := strings.Fields(line)[1]
		if name != "mofed-archive-keyring" && strings.Contains(after, line) || !strings.Contains(after, " "+name+" ") {
			t.Errorf("%s was not upgraded:\n%s", name, after)
		}
	}
	testenv.Contains(t, root.Run("cat /etc/mofed/ib-diags/ibdiag.conf"), "# the site")
	testenv.Contains(t, root.Run("env -i LD_DEBUG=libs /opt/mofed/bin/ucx_info -v"), "calling init: /opt/mofed/lib/libucs.so")
	testenv.Contains(t, root.Run("env -i LD_DEBUG=libs /usr/bin/ucx_info -v; mofedeb --version"), "calling init: /lib/x86_64-linux-gnu/libucs.so")
	if left := root.Run(`apt-get -qq purge -y '?installed?name(^mofed)' >/dev/null; find /opt /etc -path '*mofed*' ! -name mofed.list`); left != "" {
		t.Errorf("a purge leaves:\n%s", left)
	}
}

func TestMigrateKeepsItsReleasedJSON(t *testing.T) {
	d := newDesk(t, cmp.Or(os.Getenv("RECORD"), testexe.Path(t)))
	d.run(0, "build "+d.offer(first)+buildLine)
	root := d.node()
	root.Bind(d.program, "/usr/local/bin/mofedeb")
	root.Bind(debtest.Write(t, t.TempDir(), "Package: ibverbs-utils\nVersion: 2404mlnx51-1.2404066\nMaintainer: Mellanox <support@mellanox.com>"), "/tmp/vendor.deb")
	root.Run("dpkg -i /tmp/vendor.deb")
	d.printed["migrate"] = []byte(root.Run("mofedeb migrate --json 2>/dev/null"))
	d.wantReleasedKeys()
}
