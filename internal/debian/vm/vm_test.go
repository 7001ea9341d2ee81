package vm_test

import (
	"path/filepath"
	"testing"

	"mofedeb/internal/debian/vm"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

func TestScriptsPassShellcheck(t *testing.T) {
	testenv.Run(t, "shellcheck", "init.sh", "pack.sh", "report.sh")
}

func TestAMachineThatCannotStartSaysWhy(t *testing.T) {
	testenv.Need(t, "qemu-system-x86_64")
	dir := t.TempDir()
	_, err := vm.Machine{Kernel: filepath.Join(dir, "absent"), Initramfs: filepath.Join(dir, "initramfs")}.Run(t.Context())
	repotest.WantError(t, err, "qemu", "absent")
}
