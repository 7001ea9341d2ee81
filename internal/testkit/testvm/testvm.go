// Package testvm boots Debian's kernel under qemu, so that tests can load modules.
package testvm

import (
	"bytes"
	"context"
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

var (
	//go:embed pack.sh
	packScript string
	//go:embed init.sh
	initScript []byte
)

// SoftRoCE is a script that makes the active RDMA device rxe0, with its node in /dev/infiniband.
// It needs SoftRoCEModules.
const SoftRoCE = `modprobe -a crc32_generic dummy rdma_rxe
ip link add roce0 type dummy
ip address add 192.0.2.1/24 dev roce0
ip link set roce0 up
rdma link add rxe0 type rxe netdev roce0
`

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
	testenv.Need(t, "qemu-system-x86_64")
	if m.Root == nil {
		m.Root = Root(t)
	}
	release := Release(t, m.Root)
	kernel, dir := kernelTree(t, m.Root, release), t.TempDir()
	initramfs, outputFile := filepath.Join(dir, "initramfs"), filepath.Join(dir, "output")
	pack(t, m, release, kernel, initramfs)

	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
	defer cancel()
	console, err := exec.CommandContext(ctx, "qemu-system-x86_64",
		"-nodefaults", "-display", "none", "-no-reboot", "-accel", "tcg", "-m", "1024",
		"-kernel", filepath.Join(kernel, "boot", "vmlinuz-"+release), "-initrd", initramfs,
		// no_timer_check: a busy host makes the kernel take its timer for broken.
		"-append", "console=ttyS0 quiet panic=-1 no_timer_check mitigations=off cryptomgr.notests",
		"-serial", "stdio", "-serial", "file:"+outputFile).CombinedOutput()
	raw, _ := os.ReadFile(outputFile)
	output, succeeded := strings.CutSuffix(strings.ReplaceAll(string(raw), "\r\n", "\n"), "exit status 0\n")
	if err != nil || !succeeded {
		t.Fatalf("the machine failed (qemu: %v)\n--- script:\n%s\n--- output:\n%s\n--- console:\n%s", err, m.Script, output, console)
	}
	return output
}

func pack(t testing.TB, m Machine, release, kernel, initramfs string) {
	t.Helper()
	files := t.TempDir()
	write := func(path string, data []byte) {
		path = filepath.Join(files, path)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, data, 0o755))
	}
	write("init", initScript)
	write("script", []byte(m.Script))
	for path, data := range m.Files {
		write(path, data)
	}
	out, err := os.Create(initramfs)
	must(t, err)
	defer out.Close()
	var stderr bytes.Buffer
	if err := m.Root.Exec(chroot.Command{
		Args:   chroot.Shell(packScript, release, strings.Join(m.Modules, " "), strings.Join(m.Paths, " ")),
		Binds:  []chroot.Bind{{Host: kernel, Path: "/vm/kernel", ReadOnly: true}, {Host: files, Path: "/vm/files", ReadOnly: true}},
		Stdout: out, Stderr: &stderr,
	}); err != nil {
		t.Fatalf("packing the initramfs: %v\n%s", err, &stderr)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
