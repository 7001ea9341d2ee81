package testvm

import (
	"strings"
	"testing"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/debian/vm"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

// SystemdRoot returns a root that Boot can start: it has systemd, udev, iproute2 and the suite's current kernel.
// The packages are cached in an image on top of that one.
func SystemdRoot(t testing.TB, suite string, packages ...string) *testroot.Root {
	t.Helper()
	root := testroot.FromSpec(t, chroot.Spec{Suite: suite, Packages: append(vm.Packages(), "iproute2", "linux-image-amd64"), Then: packages})
	// A machine brings its own initramfs, and Debian's takes long to make.
	root.Run("sed -i s/^update_initramfs=.*/update_initramfs=no/ /etc/initramfs-tools/update-initramfs.conf")
	return root
}

// A Disk is a root as it was when NewDisk copied it, less its binds. Each boot sees what the last one wrote.
type Disk struct {
	t      testing.TB
	disk   *vm.Disk
	newest string
}

// NewDisk copies a root that has vm.Packages and a kernel.
func NewDisk(t testing.TB, root *testroot.Root) Disk {
	t.Helper()
	testenv.Need(t, "qemu-system-x86_64")
	disk, err := vm.NewDisk(root.Exec, t.TempDir())
	must(t, err)
	return Disk{t, disk, strings.TrimSpace(root.Run(`ls -v /boot | sed -n 's/^vmlinuz-//p' | tail -n 1`))}
}

// Boot starts the disk under systemd, by default with its newest kernel, and returns the
// script's output. A failed script ends the test.
func (d Disk) Boot(boot vm.Boot) string {
	d.t.Helper()
	if boot.Kernel == "" {
		boot.Kernel = d.newest
	}
	output, err := d.disk.Boot(d.t.Context(), boot)
	if err != nil {
		d.t.Fatalf("%v\n--- script:\n%s\n--- output:\n%s", err, boot.Script, output)
	}
	return output
}

// Boot starts a copy of a root once under systemd, and returns the script's output.
func Boot(t testing.TB, root *testroot.Root, script string) string {
	t.Helper()
	return NewDisk(t, root).Boot(vm.Boot{Script: script})
}
