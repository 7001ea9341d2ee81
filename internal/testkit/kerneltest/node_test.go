package kerneltest

import (
	"path"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
	"mofedeb/internal/testkit/testvm"
)

const (
	symbol = "ib_register_peer_memory_client"
	// Arguments to node.install. See shelve for what they name.
	ofed     = "/shelf/24.04/m*-kernel-*.deb"
	common   = "/shelf/24.04/mofed-kernel-common_*.deb /shelf/24.04/mlnx-*.deb"
	iser     = "/shelf/24.04/mofed-iser-dkms_*.deb"
	peermem  = "/shelf/24.04/mofed-peermem_*.deb"
	nextOFED = "/shelf/24.10/m*-kernel-*.deb /shelf/24.10/mofed-peermem_*.deb"
	nextISER = "/shelf/24.10/mofed-iser-dkms_*.deb"
	gpu      = "/shelf/gpu/nvidia-kernel-dkms_535*.deb"
	nextGPU  = "/shelf/gpu/nvidia-kernel-dkms_550*.deb"
	openGPU  = "/shelf/gpu/nvidia-open-kernel-dkms_*.deb"
	ownGPU   = "/shelf/gpu/nvidia-open-dkms_*.deb"
)

// node is a Debian system with DKMS and a kernel's headers.
type node struct {
	*testroot.Root
	t      *testing.T
	kernel string
}

func newNode(t *testing.T, shelf string, packages ...string) *node {
	root := testvm.Root(t)
	if len(packages) > 0 {
		root.Install(packages...)
	}
	root.Bind(shelf, "/shelf")
	n := &node{root, t, testvm.Release(t, root)}
	// What a kernel image would bring, without its thousands of modules.
	n.WriteFile(n.inTreeCore(), testvm.StandIns(t).Stub, 0o644)
	n.Run("mkdir /etc/standin; cd /lib/modules/" + n.kernel + "; touch modules.order modules.builtin modules.builtin.modinfo; depmod " + n.kernel)
	// Without Debian's lists, apt starts in a tenth of the time.
	n.Run("cd /var/tmp; apt-get -qq download linux-headers-" + n.secondKernel() + "; rm /var/lib/apt/lists/*_* /var/cache/apt/*.bin")
	return n
}

func (n *node) inTreeCore() string {
	return "/lib/modules/" + n.kernel + "/kernel/drivers/infiniband/core/ib_core.ko"
}

// then runs a subtest on a copy of the node.
func (n *node) then(name string, test func(*node)) {
	n.t.Run(name, func(t *testing.T) { test(&node{n.ForkFor(t), t, n.kernel}) })
}

func (n *node) install(debs ...string) string {
	n.t.Helper()
	return n.Run("apt-get -qy install " + strings.Join(debs, " "))
}

// fail runs a script that has to fail.
func (n *node) fail(script string) string {
	n.t.Helper()
	out, err := n.Try(script)
	if err == nil {
		n.t.Fatalf("%s\nsucceeded:\n%s", script, out)
	}
	return out
}

func (n *node) want(out string, parts ...string) {
	n.t.Helper()
	testenv.Contains(n.t, out, parts...)
}

// secondKernel is the name of the kernel whose headers addKernel installs.
func (n *node) secondKernel() string { return strings.Replace(n.kernel, "-amd64", "-cloud-amd64", 1) }

const addKernel = "apt-get -qy install /var/tmp/linux-headers-*.deb"

// module returns the one installed file that matches a name, less its suffixes.
func (n *node) module(kernel, pattern string) string {
	n.t.Helper()
	files := strings.Fields(n.Run("find /lib/modules/" + kernel + "/updates -name '" + pattern + ".ko*'"))
	if len(files) != 1 {
		n.t.Fatalf("kernel %s has %q, want one %s", kernel, files, pattern)
	}
	return files[0]
}

// crc reads a symbol's version from a module, with an option of modprobe.
func (n *node) crc(option, file string) string {
	n.t.Helper()
	return strings.TrimSpace(n.Run("modprobe " + option + " " + file + ` | awk '$2 == "` + symbol + `" { print $1 }'`))
}

func (n *node) imported(kernel, module string) string {
	n.t.Helper()
	return n.crc("--dump-modversions", n.module(kernel, module))
}

// wantFit checks the installed files themselves: a module imports what ib_core exports, and both are signed.
func (n *node) wantFit(kernel, module string) string {
	n.t.Helper()
	core := n.module(kernel, "ib_core")
	exported := n.crc("--show-exports", core)
	if imported := n.imported(kernel, module); exported == "" || imported != exported {
		n.t.Fatalf("%s: %s imports %q, and ib_core exports %q", kernel, module, imported, exported)
	}
	n.want(n.Run("modinfo -F signer "+n.module(kernel, module)), "DKMS module signing key")
	return exported
}

func (n *node) wantGood(kernel string) string {
	n.t.Helper()
	crc := n.wantFit(kernel, "nvidia*peermem")
	n.want(n.Run("mofed-peermem status "+kernel), "is good", crc)
	if status := n.Run("dkms status -k " + kernel + "; dpkg --audit"); strings.Contains(status, "Diff") || strings.Contains(status, "mofed-") {
		n.t.Errorf("DKMS or dpkg is unhappy:\n%s", status)
	}
	if _, err := n.Try("test -e /lib/modules/" + kernel + "/modules.dep"); err == nil {
		n.want(n.Run("grep '"+path.Base(n.module(kernel, "nvidia*peermem"))+":' /lib/modules/"+kernel+"/modules.dep"), "ib_core.ko")
	}
	return crc
}

// wantFoundByName asks what Lustre's configure asks.
func (n *node) wantFoundByName() {
	n.t.Helper()
	n.Run(`dir=$(dpkg --listfiles mlnx-ofed-kernel-dkms mlnx-ofed-kernel-modules 2>/dev/null | grep '/ofa_kernel$')
		[ "$(find "$dir/x86_64/` + n.kernel + `" -name ib_verbs.h | wc -l)" = 1 ]`)
}

func (n *node) wantStub() {
	n.t.Helper()
	if crc := n.imported(n.kernel, "nvidia*peermem"); crc != "" {
		n.t.Fatalf("peermem imports %s, want a stub", crc)
	}
}

func (n *node) wantGPUDriver(kernel string) {
	n.t.Helper()
	n.module(kernel, "nvidia-current")
	n.want(n.Run("dkms status -m nvidia-current -k "+kernel), ": installed")
}

// gpuFiles lists the GPU driver's modules and DKMS's copies of them, with their hashes.
func (n *node) gpuFiles(pattern string) string {
	n.t.Helper()
	return n.Run("find /lib/modules/ /var/lib/dkms -name '" + pattern + "' -exec sha256sum {} + | sort")
}

// snapshot lists what our packages could leave behind.
func (n *node) snapshot() string {
	n.t.Helper()
	return n.Run(`find /etc /usr/src /usr/sbin /lib/modules/ /lib/systemd /var/lib /var/log \
		\( -path '/usr/src/linux-*' -o -path /var/lib/dpkg/info -o -path /var/lib/apt -o -path /var/log/apt \) -prune -o -print |
		grep -v -e '/modules\.[a-z.]*$' -e '^/var/lib/dkms/mok\.' -e '^/var/lib/dpkg/[^/]*$' -e '^/var/lib/dpkg/triggers' -e '^/var/log/[a-z]*\.log$' | sort
		cat /etc/security/limits.conf`)
}

func (n *node) wantSnapshot(before string) {
	n.t.Helper()
	n.WriteFile("/tmp/before", []byte(before), 0o644)
	n.WriteFile("/tmp/after", []byte(n.snapshot()), 0o644)
	if diff, err := n.Try("diff /tmp/before /tmp/after"); err != nil {
		n.t.Errorf("the node is not as it was:\n%s", diff)
	}
}
