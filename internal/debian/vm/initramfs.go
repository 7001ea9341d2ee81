package vm

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"mofedeb/internal/debian/chroot"
)

var (
	//go:embed pack.sh
	packScript string
	//go:embed report.sh
	reportScript []byte
)

// Exec runs a command in a root.
type Exec func(chroot.Command) error

// An Initramfs has sh, kmod, mount, and little else. The root that it is taken from needs cpio.
type Initramfs struct {
	Release string // of the kernel
	// KernelTree is a directory of the host with the kernel's package unpacked in it. Empty takes the root's own kernel.
	KernelTree string
	// Paths are files and directories, or names of programs, to copy from the root with their libraries.
	Paths []string
	// Modules are held with those that they depend on.
	Modules []string
	// Files are added last, all executable. They include /init, and /script, which /report runs.
	Files map[string][]byte
}

// Write packs the initramfs from a root into dir, and returns the file.
func (i Initramfs) Write(exec Exec, dir string) (string, error) {
	files, err := os.MkdirTemp(dir, "files-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(files)
	if err := os.WriteFile(filepath.Join(files, "report"), reportScript, 0o755); err != nil {
		return "", err
	}
	for path, data := range i.Files {
		path = filepath.Join(files, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return "", err
		}
		if err := os.WriteFile(path, data, 0o755); err != nil {
			return "", err
		}
	}
	kernelTree, binds := "/", []chroot.Bind{{Host: files, Path: "/run/vm/files", ReadOnly: true}}
	if i.KernelTree != "" {
		kernelTree, binds = "/run/vm/kernel", append(binds, chroot.Bind{Host: i.KernelTree, Path: "/run/vm/kernel", ReadOnly: true})
	}
	file := filepath.Join(dir, "initramfs")
	return file, save(exec, file, chroot.Command{
		Args: chroot.Shell(packScript, i.Release, kernelTree, strings.Join(i.Modules, " "), strings.Join(i.Paths, " ")), Binds: binds,
	})
}

// save writes a command's output to a file of the host.
func save(exec Exec, file string, c chroot.Command) error {
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	defer out.Close()
	var stderr bytes.Buffer
	c.Stdout, c.Stderr, c.Sealed = out, &stderr, true
	if err := exec(c); err != nil {
		return fmt.Errorf("cannot make the machine's %s: %w\n%s", filepath.Base(file), err, &stderr)
	}
	return nil
}
