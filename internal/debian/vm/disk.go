package vm

import (
	"context"
	_ "embed"
	"path/filepath"
	"slices"

	"mofedeb/internal/debian/chroot"
)

//go:embed init.sh
var initScript []byte

// Packages are what a root needs, besides a kernel, to be booted.
func Packages() []string { return []string{"cpio", "e2fsprogs", "kmod", "systemd-sysv", "udev"} }

// A Disk is a copy of a root, less what is bound into it. It keeps what one boot wrote for the next.
type Disk struct {
	exec Exec
	dir  string
}

// NewDisk copies a root to an ext4 image in dir, which the caller removes. The root has to outlive the disk.
func NewDisk(exec Exec, dir string) (*Disk, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// The file is sparse, so only what the root holds takes space.
	const script = `truncate -s 64G /run/vm/out/disk
		mke2fs -q -t ext4 -O ^has_journal,^resize_inode,sparse_super2 -N 1000000 -E nodiscard,num_backup_sb=0 -d /run/vm/root /run/vm/out/disk`
	return &Disk{exec, dir}, save(exec, filepath.Join(dir, "disk"), chroot.Command{
		Args:  chroot.Shell(script),
		Binds: []chroot.Bind{{Host: chroot.Itself, Path: "/run/vm/root", ReadOnly: true}, {Host: dir, Path: "/run/vm/out"}},
	})
}

// A Boot is one run of a disk under systemd.
type Boot struct {
	// Kernel is the release of a kernel that is installed in the root.
	Kernel string
	// Script runs as root under "sh -e", once systemd has no job left.
	Script string
	// Append and Qemu are added to the kernel's command line and to qemu's.
	Append, Qemu []string
}

// Boot starts the disk, and returns what the script printed.
func (d *Disk) Boot(ctx context.Context, b Boot) (string, error) {
	kernel := filepath.Join(d.dir, "kernel")
	if err := save(d.exec, kernel, chroot.Command{Args: []string{"cat", "/boot/vmlinuz-" + b.Kernel}}); err != nil {
		return "", err
	}
	initramfs, err := Initramfs{
		Release: b.Kernel, Paths: []string{"switch_root"}, Modules: []string{"virtio_blk", "ext4"},
		Files: map[string][]byte{"init": initScript, "script": []byte(b.Script)},
	}.Write(d.exec, d.dir)
	if err != nil {
		return "", err
	}
	return Machine{
		Kernel: kernel, Initramfs: initramfs,
		// An emulated machine on a busy host would miss systemd's usual time limits.
		Append: append([]string{"systemd.default_timeout_start_sec=900 udev.event_timeout=900 systemd.getty_auto=no systemd.condition-needs-update=no"}, b.Append...),
		Qemu:   slices.Concat([]string{"-drive", "file=disk,format=raw,if=virtio,cache=unsafe"}, b.Qemu),
	}.Run(ctx)
}
