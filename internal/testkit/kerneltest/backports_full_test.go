//go:build full

package kerneltest

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/vm"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testroot"
	"mofedeb/internal/testkit/testvm"
	"mofedeb/internal/testkit/testvm/standin"
)

const rules = "/usr/lib/modprobe.d/zz-mofed-displaced.conf"

// displaced are booted. Their other dependencies are small.
const displaced = "ib_iser nvme-rdma rpcrdma ib_srp rds_rdma"

// withDebiansNames makes the stand-in driver export all that the kernel's ib_core and rdma_cm do, as the vendor's does.
// Otherwise Debian's modules would fail on it for want of symbols.
func (n *node) withDebiansNames(driver *deb.Spec) {
	var dir string
	for i, file := range driver.Files {
		switch path.Base(file.Path) {
		case "dkms.conf":
			driver.Files[i].Data = fmt.Append(nil, string(file.Data), "BUILT_MODULE_NAME[1]=rdma_cm\nDEST_MODULE_LOCATION[1]=/kernel\n")
		case "Kbuild":
			dir, driver.Files[i].Data = path.Dir(file.Path), fmt.Append(nil, string(file.Data), "ib_core-y += ib_core_names.o\nobj-m += rdma_cm.o\nrdma_cm-y := rdma_cm_names.o\n")
		}
	}
	for _, module := range []string{"ib_core", "rdma_cm"} {
		functions := n.Run(`awk '$3 ~ "/` + module + `$" && $2 != "ib_event_msg" { printf "int %s(void);\nint %s(void) { return 0; }\nEXPORT_SYMBOL(%s);\n", $2, $2, $2 }' /lib/modules/` + n.kernel + "/build/Module.symvers")
		driver.Files = append(driver.Files, debtest.Text(dir+"/"+module+"_names.c", "#include <linux/module.h>\n"+functions+"MODULE_LICENSE(\"GPL\");\n"))
	}
}

// boot runs a script under the node's kernel, with its rules for modprobe, and returns the output.
func (n *node) boot(modules, script string) string {
	n.t.Helper()
	return testvm.RunOwnKernel(n.t, n.Root, vm.Initramfs{Release: n.kernel, Paths: []string{"/usr/lib/modprobe.d"}, Modules: strings.Fields(modules)}, script)
}

// tryDisplaced loads each of them quietly, as the kernel asks for a module. Errors are printed last.
const tryDisplaced = "exec 2>/log; trap 'cat /log' EXIT; for m in " + displaced + `; do modprobe -q $m && echo "$m loads" || echo "$m is refused"; done` + "\n"

func verdicts(verdict string) string {
	return strings.ReplaceAll(displaced+" ", " ", " "+verdict+"\n")
}

// wantDisplaced boots the node. That the rules alone refuse a module shows when they are ignored.
func (n *node) wantDisplaced() {
	n.t.Helper()
	n.want(n.Run("mofed-peermem status"), "nvidia-current-peermem is good")
	n.want(n.boot(displaced+" nvidia-current-peermem", tryDisplaced+`modprobe nvidia-current-peermem; modprobe --ignore-install ib_iser`),
		verdicts("is refused"), "The in-tree ib_iser does not fit")
	// No list of ours names these.
	n.want(n.Run("cat "+rules), "\ninstall bnxt_re ", "\ninstall mana_ib ")
}

// offerNextKernel copies the relations of the installed kernel's packages into those of a later one, which has no /boot.
func (n *node) offerNextKernel() (next string) {
	next = "99.1" + n.kernel[strings.Index(n.kernel, "+"):]
	n.Run(`mkdir -p /shelf/debian; cd /tmp; version=$(dpkg-query -Wf '${Version}' linux-image-amd64)
		for package in linux-base linux-binary linux-modules linux-image linux-headers; do
			for name in $package-amd64 $package-` + n.kernel + `; do
				dpkg-query --status $name >/dev/null 2>&1 || continue
				rm -rf next; mkdir -p next/DEBIAN
				dpkg-query --status $name | grep -E '^(Package|Version|Architecture|Maintainer|Depends|Provides|Description):' |
					sed -E "s/linux-(headers-[^ ]*-common|kbuild)[^,]*/dkms/g" |
					perl -pe "s/\Q$version\E/99.1-1~bpo1/g; s/\Q` + n.kernel + `\E/` + next + `/g" >next/DEBIAN/control
				[ $package != linux-binary ] || install -D /dev/null next/usr/lib/modules/` + next + `/vmlinuz
				dpkg-deb --build next /shelf/debian
			done
		done`)
	return next
}

// From Linux 6.18 on, Debian's kernels have no symbol CRCs, and their packages are split.
func TestAKernelFromBackports(t *testing.T) {
	root := testroot.New(t, "trixie", "cpio", "dkms", "gcc", "libc6-dev", "lsof", "mount", "openssl", "pciutils", "procps", "tiny-initramfs")
	source := root.Run(`sed -n '1s/ trixie / trixie-backports /p' /etc/apt/sources.list | tee /etc/apt/sources.list.d/backports.list; apt-get -qq update`)
	root.Run(`printf '%s\n' 'Package: *' 'Pin: release n=trixie-backports' 'Pin-Priority: 500' >/etc/apt/preferences.d/backports`)
	root.Install("linux-image-amd64", "linux-headers-amd64")
	n := &node{root, t, strings.TrimSpace(root.Run("ls /lib/modules; rm /var/lib/apt/lists/*_* /var/cache/apt/*.bin /boot/initrd.img-*"))}
	n.Run("mkdir /etc/standin; ! modinfo -k " + n.kernel + " -F vermagic ib_core | grep modversions")

	shelf := t.TempDir()
	specs := standin.OFED(t, "24.04")
	n.withDebiansNames(&specs[0])
	for _, dir := range []string{"24.04", "gpu"} {
		must(t, os.Mkdir(filepath.Join(shelf, dir), 0o755))
	}
	repackInto(t, "trixie", "24.04", shelf+"/24.04", specs)
	debtest.Save(t, shelf+"/gpu", standin.GPUDriver(t, "nvidia-kernel-dkms", standin.Names{Name: "nvidia-current", Version: "535.309"}))
	n.Bind(shelf, "/shelf")
	n.install(gpu)
	clean := n.snapshot()

	n.then("a driver that does not compile there", func(n *node) {
		n.Run("touch /etc/standin/break-ofed-" + n.kernel)
		n.want(n.install(ofed, iser, peermem), "WARNING: mlnx-ofed-kernel 24.04 did not compile", "core.c:5:2: error")
		n.Run(`[ -z "$(dpkg --audit)" ] && test ! -e ` + rules)
	})

	n.then("DKMS", func(n *node) {
		n.want(n.install(ofed, peermem), "is made for kernels before Linux 6.10", "is a stub", "is repaired")
		n.wantDisplaced()
		// The rules of this moment meet a replacement, and then a kernel that has its own core back.
		n.Run("cp " + rules + " /var/tmp/rules.conf")
		const oldRules = "cp /var/tmp/rules.conf /usr/lib/modprobe.d/"
		n.install(iser)
		n.Run(oldRules)
		n.want(n.boot(displaced, tryDisplaced), "ib_iser loads\nnvme-rdma is refused\n")
		n.Run("rm /usr/lib/modprobe.d/rules.conf; apt-get -qy purge 'mofed-*'; test ! -e " + rules)
		n.wantSnapshot(clean)
		n.Run(oldRules)
		n.want(n.boot(displaced, tryDisplaced), verdicts("loads"))
	})

	n.then("prebuilt", func(n *node) {
		o := publish(n.t, shelf+"/24.04", "trixie", n.kernel)
		o.Debian.AptSources = []string{filepath.Join(n.t.TempDir(), "backports.list")}
		must(n.t, os.WriteFile(o.Debian.AptSources[0], []byte(source), 0o644))
		result, _ := build(n.t, o)
		next := n.offerNextKernel()
		n.follow(shelf, o)
		clean := n.snapshot()
		n.install(result.Metapackage, "mofed-peermem")
		n.wantDisplaced()
		for _, apt := range []string{"apt", "apt-get"} {
			n.Run(apt + " -qy full-upgrade")
			n.want(n.Run("dpkg-query -Wf '${Depends}' linux-image-amd64 linux-headers-amd64; dpkg --status "+result.Metapackage), "linux-image-"+n.kernel, "linux-headers-"+n.kernel, "ok installed")
		}
		n.then("an urgent kernel", func(n *node) {
			n.want(n.install("linux-image-"+next), "WARNING: Linux "+next+" has no OFED modules", " 0 to remove")
		})
		n.Run("apt-get -qy purge 'mofed-*'; test ! -e " + rules)
		n.wantSnapshot(clean)
	})
}
