package dkms

import "mofedeb/internal/maintscript"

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
