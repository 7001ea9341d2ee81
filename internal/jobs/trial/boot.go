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
	var kernels []string
	for file := range installed {
		if release, ok := strings.CutPrefix(path.Base(file), "vmlinuz-"); ok && path.Dir(file) == "/boot" {
			kernels = append(kernels, release)
		}
	}
	if len(kernels) == 0 {
		return errors.New("the kernel's package has put no kernel in /boot")
	}
	kernel := t.Kernel
	if !slices.Contains(kernels, kernel) {
		kernel = slices.MaxFunc(kernels, control.CompareVersions)
	}
	t.Progress.Step("Booting %s under qemu", kernel)
	dir, err := os.MkdirTemp(t.work, "vm-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	disk, err := vm.NewDisk(func(c chroot.Command) error { return n.root.Run(ctx, c) }, dir)
	if err != nil {
		return err
	}
	arguments := "set --"
	for _, module := range modules {
		arguments += " " + maintscript.Quote(module)
	}
	output, err := disk.Boot(ctx, vm.Boot{Kernel: kernel, Script: arguments + "\n" + bootScript})
	if err != nil && !errors.Is(err, vm.ErrGuest) {
		return err
	}
	t.report.count(checkBoot, 1)
	if err != nil {
		headline, console, _ := strings.Cut(err.Error(), "\n")
		t.report.add(checkBoot, finding.Fail, "Run the trial with --keep-roots, and look at the units that the root enables.", "Booting %s: %s:%s", kernel, headline, lastWords(console))
	}
	for _, fault := range strings.Split("\n"+output, "\nfault: ")[1:] {
		headline, details, _ := strings.Cut(fault, "\n")
		t.report.add(checkBoot, finding.Fail, remedyRecipe, "%s%s", headline, quoted(linesOf(details)))
	}
	return nil
}
