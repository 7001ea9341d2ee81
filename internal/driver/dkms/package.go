package dkms

import (
	"cmp"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/maintscript"
)

const (
	initramfsTrigger = "activate-await update-initramfs"
	hookFile         = "/mofed-hook"
)

// Package is one of our packages that holds DKMS source.
type Package struct {
	Name    string
	Modules []Module
	// Core marks the driver itself, which exports the RDMA symbols and leaves
	// its headers in /usr/src/ofa_kernel. It is the first of Modules.
	Core bool
	// After names the DKMS module that these are built against, if any.
	After string
	// Limit is the first version of Linux that the modules are not made for, if any.
	Limit string
	// Notice is printed when the package is installed.
	Notice string
	Fixes  map[Module][]Fix
}

// Scripts returns the package's maintainer scripts.
func (p Package) Scripts() maintscript.Set {
	var build, keep, remove, drop []string
	for _, m := range p.Modules {
		build = append(build, call("build_for_all_kernels", p.buildArguments(m)))
		remove = append(remove, call("remove_from_all_kernels", p.Name, m.Name, m.Version, `"$1"`))
		keep = append(keep, call("mofed-dkms keep", p.Name, m.Name))
		// dpkg runs no prerm for a package that was only unpacked.
		drop = append(drop, "! command -v mofed-dkms >/dev/null || mofed-dkms drop "+m.Name)
	}
	build = append(build, "mofed-dkms settle "+p.Name)
	if p.Notice != "" {
		build = append(build, say(p.Notice))
	}
	const (
		// dpkg undoes a failed removal or upgrade with the abort actions, after prerm has removed the modules.
		building = "configure | abort-upgrade | abort-remove | abort-deconfigure"
		removing = "remove | upgrade | deconfigure"
	)
	scripts := maintscript.Set{
		Postinst: []string{functions("initramfs", "displaced", "first-error", "build") + when(building, build...)},
		// If the old prerm could not copy the modules, as on a full disk, failed-upgrade decides whether dpkg goes on.
		Prerm:    []string{functions("initramfs", "displaced", "remove") + when(removing, remove...), when("failed-upgrade", keep...)},
		Postrm:   []string{when("remove", drop...), when("purge", "rm -rf /var/log/"+p.Name)},
		Triggers: []string{initramfsTrigger},
	}
	if p.Core {
		module := p.Modules[0].Name
		scripts.Preinst = []string{arrive(p.Name, module), functions("placeholder") + when("install | upgrade", call("guard_gpu_driver", module))}
		scripts.Postinst = append(scripts.Postinst, lastWarning(p.Name))
		scripts.Prerm = append(scripts.Prerm, functions("headers")+when(removing, call("prune_headers", module)))
		scripts.Postrm = append(scripts.Postrm, when("remove | abort-install | disappear",
			"rm -f /var/lib/dkms/"+module+"/Module.symvers", "rmdir /var/lib/dkms/"+module+" 2>/dev/null || true"))
	}
	return scripts
}

// buildArguments are those of build_for_all_kernels. mofed-dkms reads them from the file mofed-limit.
func (p Package) buildArguments(m Module) string {
	return call(p.Name, m.Name, m.Version, cmp.Or(p.Limit, "none"), p.After)
}

// arrive is the preinst of the driver, which clears away the headers that the vendor's packages leave behind.
func arrive(pkg, module string) string {
	return functions("old-adapters", "headers", "old-placeholder") +
		when("install | upgrade", call("warn_of_old_adapters", pkg), call("drop_old_placeholder", pkg), call("prune_headers", module))
}

// lastWarning repeats preinst's warning. That one comes early enough to cancel a long compile, but then scrolls off the screen.
func lastWarning(pkg string) string {
	return functions("old-adapters") + when("configure", call("warn_of_old_adapters", pkg))
}

// ConfSuffix returns what to append to a module's dkms.conf.
// It goes there, and not to /etc/dkms, which stays the administrator's.
func (p Package) ConfSuffix(m Module) string {
	suffix, ofa, stage := source("make.conf"), "/usr/src/ofa_kernel", ""
	if p.Core || p.After != "" {
		ofa, stage = "$mofed_build/mofed-stage/ofa_kernel", call("$mofed_make stage $mofed_ofa $kernelver", p.After)+" && "
	}
	switch {
	case p.Core:
		suffix += source("core.conf")
	case p.After != "":
		suffix += source("dependant.conf")
	}
	if p.Limit != "" {
		suffix += source("limit.conf")
	}
	return strings.NewReplacer("@LIMIT@", p.Limit, "@DIR@", m.Dir(), "@NAME@", m.Name, "@VERSION@", m.Version, "@CORE@", p.After, "@OFA@", ofa, "@STAGE@", stage).Replace(suffix)
}

// Files returns the files to add to the package.
func (p Package) Files() []deb.File {
	var files []deb.File
	for _, m := range p.Modules {
		files = append(files, makeFiles(m, p.Fixes[m])...)
		files = append(files, deb.File{Path: m.Dir() + "/mofed-limit", Data: []byte(p.buildArguments(m) + "\n")})
	}
	if !p.Core {
		return files
	}
	for _, m := range p.Modules {
		files = append(files, deb.File{Path: m.Dir() + hookFile, Mode: 0o755, Data: standalone(source("hook.sh"))},
			deb.File{Path: m.Dir() + "/mofed-bin/update-alternatives", Mode: 0o755, Data: standalone("# A compile registers no headers. mofed-dkms does.\n")})
	}
	driver := p.Modules[0]
	return append(files, deb.File{Path: driver.Dir() + "/mofed-driver", Data: []byte(driver.Name + "/" + driver.Version + "\n")})
}
