// Package testvm boots Debian's kernel under qemu, so that tests can load modules and run services.
package testvm

import (
	_ "embed"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/vm"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

//go:embed init.sh
var initScript []byte

// SoftRoCE is a script that makes the active RDMA device rxe0, with its node in /dev/infiniband.
// It needs SoftRoCEModules.
const SoftRoCE = vm.SoftRoCE

// SoftRoCEModules are the in-tree modules that SoftRoCE loads.
func SoftRoCEModules() []string { return []string{"crc32_generic", "dummy", "rdma_rxe"} }

// Machine is what a virtual machine holds and does. It has no disk and no
// network. It always has sh, kmod, ip, rdma, grep, sed, awk, find and the commonest coreutils.
type Machine struct {
	// Root is where Paths come from: a fork of Root(t). Nil means a fresh one.
	Root *testroot.Root
	// Paths are files and directories, or names of programs, to copy from Root with their libraries.
	Paths []string
	// Modules are in-tree modules to hold, with those that they depend on.
	Modules []string
	// Files are added last, all executable. Those in /lib/modules are indexed by depmod.
	Files map[string][]byte
	// Script runs as root under "sh -e".
	Script string
}

// Run boots a machine and returns its script's output. A failed script ends the test.
func Run(t testing.TB, m Machine) string {
	t.Helper()
	output, err := pack(t, m).Run(t.Context())
	if err != nil {
		t.Fatalf("%v\n--- script:\n%s\n--- output:\n%s", err, m.Script, output)
	}
	return output
}

// RunOwnKernel is Run for a root that has a kernel of its own, whose modules it takes as they are installed.
func RunOwnKernel(t testing.TB, root *testroot.Root, contents vm.Initramfs, script string) string {
	t.Helper()
	testenv.Need(t, "qemu-system-x86_64")
	dir := t.TempDir()
	kernel := filepath.Join(dir, "vmlinuz")
	must(t, os.WriteFile(kernel, root.ReadFile("/boot/vmlinuz-"+contents.Release), 0o644))
	contents.Files = map[string][]byte{"init": initScript, "script": []byte(script)}
	initramfs, err := contents.Write(root.Exec, dir)
	must(t, err)
	output, err := vm.Machine{Kernel: kernel, Initramfs: initramfs}.Run(t.Context())
	if err != nil {
		t.Fatalf("%v\n--- script:\n%s\n--- output:\n%s", err, script, output)
	}
	return output
}

func pack(t testing.TB, m Machine) vm.Machine {
	t.Helper()
	testenv.Need(t, "qemu-system-x86_64")
	if m.Root == nil {
		m.Root = Root(t)
	}
	release := Release(t, m.Root)
	kernel := kernelTree(t, m.Root, release)
	files := map[string][]byte{"init": initScript, "script": []byte(m.Script)}
	maps.Copy(files, m.Files)
	tools := strings.Fields("mv ls chmod echo true uname id env basename readlink head tail sort grep sed awk find dmesg ip rdma")
	initramfs, err := vm.Initramfs{Release: release, KernelTree: kernel, Paths: append(tools, m.Paths...), Modules: m.Modules, Files: files}.Write(m.Root.Exec, t.TempDir())
	must(t, err)
	return vm.Machine{Kernel: filepath.Join(kernel, "boot", "vmlinuz-"+release), Initramfs: initramfs}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
