package dkms

import (
	"path"
	"strings"

	"mofedeb/internal/maintscript"
)

// Prebuilt is the name that packages of prebuilt modules provide, and the start of their own.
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

// PrebuiltScripts returns the maintainer scripts of a package that holds the
// modules and headers of the driver, a DKMS module, compiled for one kernel.
func PrebuiltScripts(pkg, module, kernel, notice string) maintscript.Set {
	headers := `"/usr/src/ofa_kernel/$(uname -m)/` + kernel + `"`
	// A kernel that is being removed has no index to update.
	index := []string{"[ ! -e /lib/modules/" + kernel + "/modules.dep ] || depmod -a " + kernel, call("refresh_older_initramfs", kernel)}
	configure := append([]string{"update-alternatives --quiet --install /usr/src/ofa_kernel/default ofa_kernel_headers " + headers + " 17"}, index...)
	configure = append(configure, call("sync_peermem", kernel), say(notice))
	return maintscript.Set{
		Preinst:  []string{guard(pkg, module)},
		Postinst: []string{functions("initramfs", "sync-peermem") + when("configure | abort-remove", configure...)},
		Prerm:    []string{when("remove", "update-alternatives --quiet --remove ofa_kernel_headers "+headers)},
		Postrm:   []string{functions("initramfs") + when("remove", index...), unguard(pkg)},
		Triggers: []string{initramfsTrigger},
	}
}
