//go:build full

package kerneltest

import (
	"strings"
	"testing"

	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
	"mofedeb/internal/testkit/testvm/standin"
)

const (
	beegfs = "/shelf/storage/beegfs-dkms_*.deb"
	drbd   = "/shelf/storage/drbd-dkms_*.deb"
	lustre = "/shelf/storage/lustre-dkms_*.deb"
)

// wantBuiltFor checks whose headers the storage modules have read: those of an OFED release for this very kernel, or with "" Debian's.
func (n *node) wantBuiltFor(release, kernel string, modules ...string) {
	n.t.Helper()
	want := "STANDIN_ABI"
	if release != "" {
		want = "abi_" + strings.NewReplacer(".", "_", "-", "_", "+", "_").Replace(release+"_"+kernel)
	}
	for _, module := range modules {
		if got := strings.TrimSpace(n.Run("modinfo -F description " + n.module(kernel, module))); got != want {
			n.t.Fatalf("%s: %s was built with %s, want %s", kernel, module, got, want)
		}
	}
	if status := n.Run("dkms status"); strings.Contains(strings.ToLower(status), "diff") {
		n.t.Errorf("DKMS is unhappy:\n%s", status)
	}
}

func (n *node) wantNo(out, unwanted string) {
	n.t.Helper()
	if strings.Contains(out, unwanted) {
		n.t.Errorf("%q is in:\n%s", unwanted, out)
	}
}

// followTheDriver has the driver arrive, change and go.
func followTheDriver(n *node) {
	n.install(beegfs, drbd)
	n.wantBuiltFor("", n.kernel, "beegfs", "drbd")
	n.install(ofed)
	n.wantBuiltFor("24.04", n.kernel, "beegfs", "drbd")
	n.wantNo(n.Run("mofed-dkms sync"), "mofed-dkms")
	n.Run("dpkg -P drbd-dkms")

	before := n.gpuFiles("beegfs*.ko*")
	out := n.Run("touch /etc/standin/break-storage; apt-get -qy install /shelf/24.10/m*-kernel-*.deb")
	n.want(out, "WARNING: "+n.kernel+": beegfs is ", "the stand-in storage module does not compile", "then run: mofed-dkms sync")
	if tries := strings.Count(out, "Rebuilding beegfs"); tries != 1 {
		n.t.Errorf("%d rebuilds:\n%s", tries, out)
	}
	n.Run("rm /etc/standin/break-storage\n" + standin.Killed("storage", "mofed-dkms sync"))
	n.want(n.fail("mofed-dkms status"), "beegfs is ")
	if n.gpuFiles("beegfs*.ko*") != before {
		n.t.Error("a failed rebuild changed the modules")
	}
	n.Run("mofed-dkms sync; mofed-dkms status; test ! -e /var/log/mofed-dkms")
	n.wantBuiltFor("24.10", n.kernel, "beegfs")

	n.Run("apt-get -qy purge 'mofed-*'; test ! -e /usr/src/ofa_kernel")
	n.wantBuiltFor("", n.kernel, "beegfs")
}

// gainAModule has a build whose list of modules depends on the driver.
func gainAModule(n *node) {
	listed := func() string { return n.Run("cd /lib/modules/" + n.kernel + "; ls updates/dkms; cat modules.dep") }
	n.install(lustre)
	n.wantNo(listed(), "lustre.ko")
	n.want(n.install(ofed), "lustre is built without its module for OFED")
	n.wantBuiltFor("24.04", n.kernel, "lustre")
	n.want(listed(), "lustre.ko: updates/dkms/ib_core.ko")
	n.wantNo(n.Run("mofed-dkms sync"), "mofed-dkms")
	n.wantNo(n.Run("apt-get -qy purge 'mofed-*'"), "WARNING")
	n.wantNo(listed(), "lustre.ko")
	n.want(listed(), "lustre_tcp.ko")
}

func followToANewKernel(n *node) {
	n.install(ofed)
	n.install(beegfs, drbd)
	second := n.secondKernel()
	n.then("the driver fails", func(n *node) {
		n.fail("touch /etc/standin/break-ofed-" + second + "; " + addKernel)
		n.wantBuiltFor("", second, "beegfs", "drbd")
	})
	n.then("with an upgrade of the driver", func(n *node) {
		n.Run("dpkg -i /shelf/24.10/mofed-kernel-common_*; dpkg --unpack /shelf/24.10/mofed-kernel-dkms_*; dpkg -i /var/tmp/linux-headers-*.deb")
		n.wantBuiltFor("24.10", second, "beegfs", "drbd")
	})
	n.wantNo(n.Run(addKernel), "Rebuilding")
	for _, kernel := range []string{n.kernel, second} {
		n.wantBuiltFor("24.04", kernel, "beegfs", "drbd")
	}
	n.want(n.Run("readlink /usr/src/ofa_kernel/default; readlink -e /usr/src/ofa_kernel/default"), "/etc/alternatives/", second)

	// As at boot.
	n.want(n.Run("mofed_target="+n.kernel+" PATH=/usr/lib/mofed-kernel-common/bin:$PATH mofed-dkms default; readlink -e /usr/src/ofa_kernel/default"), n.kernel+"\n")

	outsider := "/lib/modules/" + second + "/updates/fs/beegfs_autobuild/beegfs.ko"
	n.Run("install -D " + n.module(n.kernel, "beegfs") + " " + outsider)
	n.want(n.fail("mofed-dkms status"), outsider+" is built against another OFED", "beegfs-client rebuild")
}

func TestOtherModulesFollowTheDriver(t *testing.T) {
	t.Parallel()
	underEachDKMS(t, func(n *node) {
		n.then("driver", followTheDriver)
		n.then("modules come and go", gainAModule)
		n.then("kernel", followToANewKernel)
		n.then("no headers yet", func(n *node) {
			n.fail("touch /etc/standin/break-ofed-" + n.kernel + "; apt-get -qy install " + ofed)
			n.Run("dpkg -i " + drbd + " " + gpu)
			n.wantBuiltFor("", n.kernel, "drbd")
			n.wantGPUDriver(n.kernel)
		})
	})
}

func TestStorageModulesArePrebuilt(t *testing.T) {
	shelf := shelve(t)
	later := standin.Storage(t, "beegfs")
	later.Control.Set("Version", "2.0")
	debtest.Save(t, shelf+"/storage", later)
	testenv.Run(t, "sh", "-ec", `cd "$0"; dpkg-scanpackages --multiversion . >Packages; echo "deb [trusted=yes] file:$0 ./" >storage.list
		printf '%s\n' "Date: $(date -Ru)" SHA256: " $(sha256sum <Packages | cut -d' ' -f1) $(wc -c <Packages) Packages" >Release`, shelf+"/storage")
	n := newNode(t, shelf)
	o := publish(t, shelf+"/24.04", "bookworm", n.kernel)
	o.With, o.Debian.AptSources = []string{"beegfs-dkms=1.0", "drbd-dkms"}, []string{shelf + "/storage/storage.list"}
	result, _ := build(t, o)
	fakeKernel(t, shelf, n.kernel, "1")
	n.Bind(o.Dir, "/repository")
	n.install("$(find /repository/pool -name '"+result.Package+"_*.deb')", "/shelf/24.04/mofed-kernel-utils_*.deb", common, "/shelf/linux-image-6*.deb")
	n.wantBuiltFor("24.04", n.kernel, "beegfs", "drbd")
	n.want(n.Run("dpkg -s "+result.Package), "beegfs-dkms (= 1.0)")
}

// From 6.18 on, Debian's kernels have no symbol CRCs.
func TestOnAKernelWithoutCRCs(t *testing.T) {
	t.Parallel()
	root := testroot.New(t, "trixie", "dkms", "gcc", "libc6-dev", "lsof", "openssl", "pciutils", "procps")
	root.Run(`apt-cache policy | sed -n 's|^ *500 \(.*\) trixie/main .*|deb \1 trixie-backports main|p' >/etc/apt/sources.list.d/backports.list
		apt-get -qq update; apt-get -qy -t trixie-backports install linux-headers-amd64; mkdir /etc/standin`)
	root.Bind(shelveFor(t, "trixie"), "/shelf")
	n := &node{root, t, strings.TrimSpace(root.Run("ls /lib/modules"))}
	n.wantNo(n.Run("cat /lib/modules/*/build/.config"), "\nCONFIG_MODVERSIONS=")
	n.Run("cd /lib/modules/*; touch modules.order modules.builtin modules.builtin.modinfo; depmod " + n.kernel)
	n.then("storage", followTheDriver)
	n.then("peermem", func(n *node) {
		n.install(gpu)
		n.want(n.install(ofed, peermem), "is a stub", "is repaired")
		n.want(n.Run("mofed-peermem status; modinfo -k "+n.kernel+" -F depends nvidia-current-peermem"), "is good", "ib_core")
		n.want(n.install(nextOFED), "built against another OFED", "is repaired")
		n.wantNo(n.install(nextGPU), "Rebuilding")
		n.want(n.Run("mofed-peermem status"), "is good")
	})
}
