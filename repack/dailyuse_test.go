package repack

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
)

func (t *fixture) saved(script string) string {
	name := filepath.Join(t.TempDir(), "script")
	t.must(os.WriteFile(name, []byte(script), 0o755))
	return name
}

func TestOptingIn(test *testing.T) {
	t := newFixture(test)
	t.vendor("mpi", append(plainFiles("/usr/mpi/gcc/openmpi-4/bin/mpirun /usr/mpi/gcc/$(id)/bin/x /opt/mellanox/iproute2/sbin/foo /opt/mellanox/doca/tools/caps"),
		debtest.Text("/etc/ld.so.conf.d/doca.conf", "/opt/mellanox/doca/lib\n/tmp/build\n"), debtest.Text("/opt/mellanox/hcoll/lib/pkgconfig/hcoll.pc", "Name: hcoll\n"))...)
	t.vendor("old\nDepends: gone", plainFiles("/opt/old/bin/old")...)
	t.repack()
	env := t.ours("mofed-env")
	const commands = "/opt/mofed/bin:/opt/mofed/sbin:/usr/mpi/gcc/openmpi-4/bin:/usr/bin:/opt/mellanox/doca/tools /opt/mofed/share/man: " +
		"/opt/mofed/lib/pkgconfig:/opt/mofed/share/pkgconfig:/opt/mellanox/hcoll/lib/pkgconfig"
	for name, want := range map[string]string{"env.sh": commands + "\n", "env-libs.sh": commands + " /opt/mofed/lib:/opt/mellanox/doca/lib\n"} {
		testenv.Shellcheck(t, env.content("/opt/mofed/"+name))
		file := t.saved(strings.ReplaceAll(env.content("/opt/mofed/"+name), "/opt/mofed/libexec/check-libs", "true"))
		t.equal(name, testenv.Run(t, "env", "-i", "PATH=/usr/bin", "sh", "-uc",
			". "+file+"; . "+file+"; echo $PATH $MANPATH $PKG_CONFIG_PATH ${LD_LIBRARY_PATH:-} ${OPAL_PREFIX:-} ${PYTHONPATH+set}"), want)
	}
	testenv.Shellcheck(t, env.content("/usr/bin/mofed-run"))
	testenv.Shellcheck(t, env.content("/opt/mofed/libexec/check-libs"))
	testenv.Shellcheck(t, env.content("/opt/mofed/libexec/with-libs"))
	testenv.Shellcheck(t, env.content("/usr/share/bash-completion/completions/mofed-run"))
	testenv.Contains(t, env.content("/usr/bin/mofed-run"), "commands='caps /opt/mellanox/doca/tools/caps mofed-mpi\n"+
		"foo /opt/mellanox/iproute2/sbin/foo mofed-mpi\nmpirun /usr/mpi/gcc/openmpi-4/bin/mpirun mofed-mpi'")

	testenv.Need(t, "fish", "zsh")
	testenv.Run(t, "zsh", "-n", t.saved(env.content("/usr/share/zsh/vendor-completions/_mofed-run")))
	t.equal("fish", testenv.Run(t, "fish", "--no-config", "-c", "function mofed-run; echo ibstat; end; source "+
		t.saved(env.content("/usr/share/fish/vendor_completions.d/mofed-run.fish"))+"; complete -C 'mofed-run --libs ib'"), "ibstat\n")
}

func TestOfedInfoNamesTheReleaseAsAVendorsInstallationDoes(test *testing.T) {
	t := newFixture(test)
	t.vendor("ofed-scripts", executable("/usr/bin/ofed_info", "#!/bin/sh\nif [ \"$1\" = -s ]; then echo OFED-internal-24.10-2.1.8:; exit; fi\n"+
		"if [ \"$1\" = -n ]; then echo 24.10-2.1.8; exit; fi\ncat <<END\nOFED-internal-24.10-2.1.8:\nEND\n"))
	for release, want := range map[string]string{
		"24.10-2.1.8.0":           "MLNX_OFED_LINUX-24.10-2.1.8.0:\n24.10-2.1.8.0\nMLNX_OFED_LINUX-24.10-2.1.8.0 (OFED-24.10-2.1.8):\n",
		"24.10-2.1.8.0+doca2.9.2": "OFED-internal-24.10-2.1.8:\n24.10-2.1.8\nOFED-internal-24.10-2.1.8:\n",
	} {
		t.options.Release = release
		t.repack()
		t.equal(release, testenv.Run(t, "sh", "-c", `sh "$0" -s; sh "$0" -n; sh "$0"`, t.saved(t.ours("mofed-ofed-scripts").content("/opt/mofed/bin/ofed_info"))), want)
	}
}

func TestANodeOnDebiansDriverGetsIbdev2netdev(test *testing.T) {
	t := newFixture(test)
	t.vendor("mlnx-ofed-kernel-utils", executable("/usr/sbin/ibdev2netdev", "#!/bin/sh\n/usr/sbin/foo\n"), executable("/usr/sbin/foo", "#!/bin/sh\n"))
	t.vendor("tool", plainFiles("/usr/bin/tool")...)
	t.vendor("mlnx-ofed-all-user-only\nDepends: tool, mlnx-ofed-kernel-utils")
	t.repack()
	t.ours("mofed-all-user-only").wantFields("Depends", "mofed-tool=V, mofed-ibdev2netdev=V")
	utils, split := t.ours("mofed-kernel-utils"), t.ours("mofed-ibdev2netdev")
	utils.wantFields("Depends", "mofed-ibdev2netdev")
	utils.wantTree("/opt/mofed/sbin/foo", "/etc/security/limits.d/90-mofed-memlock.conf", "/opt/mofed/libexec/check-rdma-modules",
		unitDir+"/openibd.service.d/mofed.conf", unitDir+"/rdma-load-modules@.service.d/mofed.conf")
	testenv.Shellcheck(t, utils.content("/opt/mofed/libexec/check-rdma-modules"))
	split.wantTree("/opt/mofed/sbin/ibdev2netdev", "/usr/sbin/ibdev2netdev -> /opt/mofed/sbin/ibdev2netdev")
	split.wantFields("Depends", "", "Conflicts", "mlnx-ofed-kernel-utils")
	testenv.Contains(t, split.content("/opt/mofed/sbin/ibdev2netdev"), "; /opt/mofed/sbin/foo\n")
	testenv.Contains(t, split.content("/usr/share/doc/mofed-ibdev2netdev/copyright"), "NVIDIA", "GPL-2")
}

func TestASplitScriptLetsInThePackageThatProvidesItsOwnersName(test *testing.T) {
	t := newFixture(test)
	t.vendor("mlnx-ofed-kernel-utils", executable("/usr/sbin/ibdev2netdev", "#!/bin/sh\n"))
	t.repack()
	testenv.Contains(t, t.ours("mofed-kernel-utils").fields.Get("Provides"), "mlnx-ofed-kernel-utils")
	testenv.Contains(t, t.ours("mofed-ibdev2netdev").fields.Get("Replaces"), "mlnx-ofed-kernel-utils")
}

func TestAMetapackageFallsBackOnDebiansPackage(test *testing.T) {
	t := newFixture(test)
	t.recipes = "{match: [flint], reason: r, fallback: foo}"
	t.vendor("flint", t.elf("/usr/bin/flint", needing("libgone.so.1")))
	t.vendor("tool", plainFiles("/usr/bin/tool")...)
	t.vendor("needy\nDepends: flint", plainFiles("/usr/bin/needy")...)
	t.vendor("mlnx-ofed-all\nDepends: tool, flint (>= 1)")
	t.repack()
	t.ours("mofed-all").wantFields("Depends", "mofed-tool=V, foo")
	if !strings.Contains(t.leftOut(), "needy: it needs flint") {
		t.Errorf("left out: %s", t.leftOut())
	}
}
