package migrate_test

import (
	"regexp"
	"strings"
	"testing"

	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testroot"
)

const (
	// A flat repository of the untouched packages, as the vendor's own.
	addVendorSource = `echo 'deb [trusted=yes] file:/vendor ./' >/etc/apt/sources.list.d/vendor.list
		apt-get update -o Dir::Etc::SourceList=sources.list.d/vendor.list -o Dir::Etc::SourceParts=- -o APT::Get::List-Cleanup=0
	`
	addOurSource = `echo 'deb [signed-by=/ours/mofedeb-archive-keyring.gpg] file:/ours bookworm non-free' >/etc/apt/sources.list.d/ours.list
		apt-get update -o Dir::Etc::SourceList=sources.list.d/ours.list -o Dir::Etc::SourceParts=- -o APT::Get::List-Cleanup=0
	`
	listPackages = `dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n' | sed -n 's/^installed //p'`
)

// rescue damages a node that has Open MPI, migrates it, and checks that all that it had is back.
func rescue(t *testing.T, damage string) (root *testroot.Root, plan string) {
	root = testroot.New(t, "bookworm", "ibsim-utils", "ibverbs-providers", "ibverbs-utils", "libfabric-bin", "openmpi-bin", "perl", "rdma-core", "ucx-utils")
	root.Bind(sampletest.Bundle(t).Debs, "/vendor")
	root.Bind(sampletest.Repository(t), "/ours")
	root.WriteFile("/usr/local/bin/mofedeb", testexe.Read(t), 0o755)
	healthy := root.Run(listPackages)

	root.Run(damage)
	damaged := root.Run(listPackages)
	if strings.Contains(damaged, "openmpi-bin ") {
		t.Fatal("the vendor's packages did no damage")
	}

	if refusal, err := root.Try("mofedeb migrate --apply"); err == nil || !strings.Contains(refusal, "mofedeb.sources") {
		t.Errorf("without our repository: %v\n%s", err, refusal)
	}

	root.Run(addOurSource)
	plan = root.Run("mofedeb migrate")
	if root.Run(listPackages) != damaged {
		t.Fatal("migrate changed packages without --apply")
	}

	root.Run("mofedeb migrate --apply")
	migrated := root.Run(listPackages)
	for line := range strings.Lines(healthy) {
		if !strings.Contains("\n"+migrated, "\n"+line) {
			t.Errorf("%s is not back", strings.TrimSpace(line))
		}
	}
	for line := range strings.Lines(migrated) {
		if !strings.Contains(line, "+mofedeb") && regexp.MustCompile(`mlnx|OFED|2404066`).MatchString(line) {
			t.Errorf("the vendor's %s is still there", strings.TrimSpace(line))
		}
	}
	root.Run(`apt-get check
		test -z "$(dpkg --audit)"
		test -z "$(dpkg --verify libibverbs1 ibverbs-providers libucx0 | grep -v /usr/share/)"
		fi_info --version
		mpirun --allow-run-as-root --version
		/opt/mofed/bin/ucx_info -v`)
	testenv.Contains(t, root.Run("mofedeb migrate"), "Nothing to migrate")
	return root, plan
}

func TestRescueFromTheVendorsRepository(t *testing.T) {
	root, plan := rescue(t, addVendorSource+`apt-get install --yes ucx rdma-core libibverbs1 ibverbs-providers opensm ofed-scripts
		sed -i s/NAME_FALLBACK/NAME_KERNEL/ /lib/udev/rules.d/60-rdma-persistent-naming.rules # as the real one has it
		! fi_info --version # libefa is gone`)
	testenv.Contains(t, plan, " libibverbs1=", " rdma-core=", " openmpi-bin ", " ucx-utils ", " mofed-ucx ", " ucx-", "those of file:/vendor")
	if upgrade := root.Run("apt-get --simulate full-upgrade"); strings.Contains(upgrade, "2404066") {
		t.Errorf("an upgrade brings the vendor's packages back:\n%s", upgrade)
	}
	testenv.Contains(t, root.Run("apt-mark showauto libopenmpi3 && ofed_info -s"), "libopenmpi3", "MLNX_OFED_LINUX")
	testenv.Contains(t, root.Run("cat /etc/udev/rules.d/60-rdma-persistent-naming.rules"), "rdma_rename %k NAME_KERNEL")
	root.Run("test -x /opt/mofed/sbin/opensm && test ! -e /lib/systemd/system/opensm.service")
}
