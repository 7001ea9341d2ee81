package dkms

import (
	"slices"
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
	// Notice is printed when the package is installed.
	Notice string
	Fixes  map[Module][]Fix
}

// Scripts returns the package's maintainer scripts.
func (p Package) Scripts() maintscript.Set {
	var build, remove []string
	for _, m := range p.Modules {
		build = append(build, call("build_for_all_kernels", p.Name, m.Name, m.Version, p.After))
		remove = append(remove, call("remove_from_all_kernels", m.Name, m.Version, `"$1"`))
	}
	if p.Notice != "" {
		build = append(build, say(p.Notice))
	}
	const (
		// dpkg undoes a failed removal or upgrade with the abort actions, after prerm has removed the modules.
		building = "configure | abort-upgrade | abort-remove | abort-deconfigure"
		removing = "remove | upgrade | deconfigure"
	)
	scripts := maintscript.Set{
		Postinst: []string{functions("initramfs", "first-error", "build") + when(building, build...)},
		Prerm:    []string{functions("initramfs", "remove") + when(removing, remove...)},
		Postrm:   []string{when("purge", "rm -rf /var/log/"+p.Name)},
		Triggers: []string{initramfsTrigger},
	}
	if p.Core {
		prune := call("prune_headers", p.Modules[0].Name)
		scripts.Preinst = []string{guard(p.Name, p.Modules[0].Name)}
		// The trap also covers a build that DKMS rejects after the headers were copied.
		scripts.Postinst = slices.Insert(scripts.Postinst, 0,
			functions("headers")+when(building, prune, "trap '"+prune+"' EXIT"))
		scripts.Postinst = append(scripts.Postinst, lastWarning(p.Name))
		scripts.Prerm = append(scripts.Prerm, functions("headers")+when(removing, prune))
		scripts.Postrm = append(scripts.Postrm, unguard(p.Name))
	}
	return scripts
}

func guard(pkg, module string) string {
	return functions("old-adapters", "headers", "guard") +
		when("install | upgrade", call("warn_of_old_adapters", pkg), call("guard_gpu_driver", pkg), call("prune_headers", module))
}

// lastWarning repeats preinst's warning. That one comes early enough to cancel a long compile, but then scrolls off the screen.
func lastWarning(pkg string) string {
	return functions("old-adapters") + when("configure", call("warn_of_old_adapters", pkg))
}

func unguard(pkg string) string {
	return functions("unguard") + when("remove | abort-install | disappear", call("unguard_gpu_driver", pkg))
}

// ConfSuffix returns what to append to a module's dkms.conf.
// It goes there, and not to /etc/dkms, which stays the administrator's.
func (p Package) ConfSuffix(m Module) string {
	fill := strings.NewReplacer("@DIR@", m.Dir(), "@NAME@", m.Name, "@VERSION@", m.Version, "@CORE@", p.After)
	suffix := source("make.conf")
	switch {
	case p.Core:
		suffix += source("core.conf")
	case p.After != "":
		suffix += source("dependant.conf")
	}
	return fill.Replace(suffix)
}

// Files returns the files to add to the package.
func (p Package) Files() []deb.File {
	var files []deb.File
	for _, m := range p.Modules {
		files = append(files, makeFiles(m, p.Fixes[m])...)
	}
	if !p.Core {
		return files
	}
	hook := standalone(functions("headers", "sync-peermem") + source("hook.sh"))
	for _, m := range p.Modules {
		files = append(files, deb.File{Path: m.Dir() + hookFile, Mode: 0o755, Data: hook})
	}
	// DKMS removes a kernel's modules with that kernel, and knows nothing of these headers.
	prune := "# A conffile outlives its package.\n[ -e /usr/src/ofa_kernel/none/wanted-by/" + p.Name + " ] || exit 0\n\n" +
		functions("headers") + call("prune_headers", p.Modules[0].Name) + "\n"
	name := strings.NewReplacer(".", "_", "+", "_").Replace(p.Name) // run-parts skips other names
	return append(files, deb.File{Path: "/etc/kernel/postrm.d/" + name, Mode: 0o755, Data: standalone(prune), Conffile: true})
}
