//go:build full

package compat

import (
	"testing"

	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testvm"
	"mofedeb/internal/testkit/testvm/standin"
)

// The prerm of these releases removes the driver from every kernel.
func TestAFailedUpgradeLeavesTheDriverOfEachRelease(t *testing.T) {
	for _, commit := range []string{firstRelease, secondRelease} {
		t.Run(commit, func(t *testing.T) { failedUpgradeFrom(t, releasedProgram(t, commit)) })
	}
}

func failedUpgradeFrom(t *testing.T, program string) {
	d := newDesk(t, program)
	build := func(release string) {
		dir := t.TempDir()
		for _, spec := range standin.OFED(t, release) {
			debtest.Save(t, dir, spec)
		}
		d.run(0, "build "+dir+" --release "+release+"-1.0.0.0 --suite bookworm --out repository --key key.asc")
	}
	build("24.04")
	root := testvm.Root(t)
	kernel := testvm.Release(t, root)
	root.Bind(d.path("repository"), "/srv/mofed")
	root.Bind(debtest.Save(t, t.TempDir(), standin.GPUDriver(t, "gpu-dkms", standin.Names{Name: "nvidia-current", Version: "535"})), "/tmp/gpu.deb")
	root.Run(`rm -f /etc/apt/sources.list /etc/apt/sources.list.d/* /var/lib/apt/lists/*_*; mkdir /etc/standin
		echo 'deb [signed-by=/srv/mofed/mofedeb-archive-keyring.gpg] file:/srv/mofed bookworm non-free' >/etc/apt/sources.list
		apt-get update; apt-get -y install mofed-kernel-dkms mofed-iser-dkms mofed-peermem /tmp/gpu.deb`)
	before := root.Run(standin.InForce)
	unchanged := func(after string) {
		t.Helper()
		if now := root.Run(standin.InForce); now != before {
			t.Fatalf("the node had\n%s\nand after %s has\n%s", before, after, now)
		}
	}

	d.program = testexe.Path(t)
	build("24.10")
	root.Run("apt-get update\n" + standin.Killed("ofed", "apt-get -y full-upgrade"))
	unchanged("a killed upgrade")
	testenv.Contains(t, root.Run("touch /etc/standin/break-ofed-"+kernel+"; ! dpkg --configure -a"), "FAILED for "+kernel)
	unchanged("a failed upgrade")

	inUse := "dpkg --audit; modinfo -k " + kernel + " -F version ib_core; modinfo -k " + kernel + " -n ib_iser; mofed-peermem status"
	testenv.Contains(t, root.Run("rm /etc/standin/break-*; dpkg --configure -a >/dev/null 2>&1; "+inUse), "24.10\n", "/updates/dkms/", "is good")
	root.Run("test ! -e /usr/src/ofa_kernel/none; test ! -e /lib/modules/" + kernel + "/mofed-kept")

	root.Run(`printf 'Package: mofed-*\nPin: version /\\+mofedeb1~/\nPin-Priority: 1001\n' >/etc/apt/preferences.d/mofedeb
		apt-get -y --allow-downgrades full-upgrade`)
	testenv.Contains(t, root.Run(inUse), "24.04\n", "is good")
	// Back on the earlier packages, their modules are copied again for the next upgrade.
	root.Run("cmp $(modinfo -k " + kernel + " -n ib_iser) /lib/modules/" + kernel + "/updates/dkms/ib_iser.ko")
	root.Run("apt-get -y purge 'mofed-*'; test ! -e /usr/src/ofa_kernel; test ! -e /var/lib/dkms/mlnx-ofed-kernel; test ! -e /lib/modules/" + kernel + "/mofed-kept")
}
