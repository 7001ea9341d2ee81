package trial

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/maintscript"
	"mofedeb/internal/debian/vm"
	"mofedeb/internal/finding"
)

//go:embed boot.sh
var bootScript string

// boot starts a copy of the root under systemd, and then loads the modules that were compiled.
func (t *trial) boot(ctx context.Context, n node, installed tree, modules []string) error {
	if !t.Boot {
		return nil
	}
	output, _, err := t.runGuest(ctx, n, installed, checkBoot, bootScript, modules)
	t.report.count(checkBoot, 1)
	for _, fault := range strings.Split("\n"+output, "\nfault: ")[1:] {
		headline, details, _ := strings.Cut(fault, "\n")
		t.report.add(checkBoot, finding.Fail, remedyRecipe, "%s%s", headline, quoted(linesOf(details)))
	}
	return err
}

// runGuest boots a copy of the root, and runs a script there. A guest that does not get to its end fails the check.
func (t *trial) runGuest(ctx context.Context, n node, installed tree, id checkID, script string, args []string) (output string, ended bool, err error) {
	var kernels []string
	for file := range installed {
		if release, ok := strings.CutPrefix(path.Base(file), "vmlinuz-"); ok && path.Dir(file) == "/boot" {
			kernels = append(kernels, release)
		}
	}
	if len(kernels) == 0 {
		return "", false, errors.New("the kernel's package has put no kernel in /boot")
	}
	kernel := t.Kernel
	if !slices.Contains(kernels, kernel) {
		kernel = slices.MaxFunc(kernels, control.CompareVersions)
	}
	t.Progress.Step("Booting %s under qemu", kernel)
	dir, err := os.MkdirTemp(t.work, "vm-")
	if err != nil {
		return "", false, err
	}
	defer os.RemoveAll(dir)
	disk, err := vm.NewDisk(func(c chroot.Command) error { return n.root.Run(ctx, c) }, dir)
	if err != nil {
		return "", false, err
	}
	arguments := "set --"
	for _, arg := range args {
		arguments += " " + maintscript.Quote(arg)
	}
	output, err = disk.Boot(ctx, vm.Boot{Kernel: kernel, Script: arguments + "\n" + script})
	if err != nil && !errors.Is(err, vm.ErrGuest) {
		return "", false, err
	}
	if err != nil {
		headline, console, _ := strings.Cut(err.Error(), "\n")
		t.report.add(id, finding.Fail, "Run the trial with --keep-roots, and look at the units that the root enables.", "Booting %s: %s:%s", kernel, headline, lastWords(console+output))
	}
	return output, err == nil, nil
}
