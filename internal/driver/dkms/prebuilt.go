package dkms

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/maintscript"
)

// Prebuilt is the virtual package that packages of prebuilt modules provide, and the prefix of their names.
const Prebuilt = "mofed-kernel-modules"

// CoreModule reports whether the files of one of our packages are those of the driver, and names its module.
func CoreModule(files []string) (Module, bool) {
	for _, file := range files {
		if dir, ok := strings.CutSuffix(path.Join("/", file), hookFile); ok {
			m, err := ReadConf(dir+"/dkms.conf", nil)
			return m, err == nil
		}
	}
	return Module{}, false
}

var kernelRelease = regexp.MustCompile(`^[0-9]+\.[0-9][A-Za-z0-9._+-]*$`)

// CheckKernel accepts a kernel release, which is then safe in paths and scripts.
func CheckKernel(kernel string) error {
	if !kernelRelease.MatchString(kernel) {
		return fmt.Errorf("%q is not a kernel release as `uname -r` prints it, such as 6.1.0-37-amd64", kernel)
	}
	return nil
}

// IsSymbolList reports whether a file is the driver's Module.symvers for a kernel.
func IsSymbolList(file, kernel string) bool {
	matched, _ := path.Match("/usr/src/ofa_kernel/*/"+kernel+"/Module.symvers", file)
	return matched
}

// IndexScripts returns the maintainer scripts of a package of modules compiled for one kernel.
func IndexScripts(kernel string) maintscript.Set {
	// A kernel that is being removed has no index to update.
	index := []string{"[ ! -e /lib/modules/" + kernel + "/modules.dep ] || depmod -a " + kernel, call("modules_changed", kernel)}
	return maintscript.Set{
		Postinst: []string{functions("initramfs", "displaced") + when("configure", index...)},
		Postrm:   []string{functions("initramfs", "displaced") + when("remove", index...)},
		Triggers: []string{initramfsTrigger},
	}
}

// PrebuiltScripts is IndexScripts for the driver itself, which comes with its
// headers. Header directories of the DKMS module of that name are left alone.
func PrebuiltScripts(pkg, module, kernel, notice string) maintscript.Set {
	headers := `"/usr/src/ofa_kernel/$(uname -m)/` + kernel + `"`
	scripts := IndexScripts(kernel)
	scripts.Add(maintscript.Set{
		Preinst: []string{arrive(pkg, module)},
		Postinst: []string{functions("sync-peermem") + when("configure | abort-remove",
			"update-alternatives --quiet --install /usr/src/ofa_kernel/default ofa_kernel_headers "+headers+" 17",
			call("sync_peermem", kernel), say(notice)), lastWarning(pkg)},
		Prerm: []string{when("remove", "update-alternatives --quiet --remove ofa_kernel_headers "+headers)},
	})
	return scripts
}

// KernelWatch makes a package of prebuilt modules warn about each installed kernel that has no modules. It uses a trigger,
// which runs at the end of apt's run, after any modules that came with the kernel are installed.
func KernelWatch(pkg string) (maintscript.Set, deb.File) {
	marker := deb.File{Path: "/usr/share/" + Prebuilt + "/" + pkg, Data: []byte("This package warns of kernels that have no OFED modules.\n")}
	return maintscript.Set{
		Postinst: []string{functions("kernel-watch") + when("configure | triggered", call("warn_of_bare_kernels", marker.Path))},
		Triggers: []string{"interest-noawait /boot", "interest-noawait /usr/lib/modules"},
	}, marker
}

// ExplainScript reads the log of any DKMS package's build, and prints what FirstError looks for.
func ExplainScript() string {
	return string(standalone(functions("first-error") + "cat >/tmp/failed.log\nfirst_error /tmp/failed.log\n"))
}
