package doctor

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/system"
	"mofedeb/internal/node/doctor/kmod"
)

// This file holds the remedies that load, build or remove modules. Each is held against the node first.

const useStockDriver = "Go back to Debian's driver: `apt purge mofed-kernel-dkms` (the vendor's own package is mlnx-ofed-kernel-dkms), then reboot."

var driverPackage = regexp.MustCompile(`^(mofed-kernel-(dkms|modules-.*)|mlnx-ofed-kernel-(dkms|modules))$`)

// driverPackages returns the installed packages that hold the vendor's modules. Ours of the vendor's name holds none.
func (n *node) driverPackages() []string {
	packages, _ := n.packages()
	return namesOf(packages, func(p system.Package) bool {
		return driverPackage.MatchString(p.Name) && (strings.HasPrefix(p.Name, "mofed-") || !isOurs(p))
	})
}

func (n *node) stockDriverRemedy() string {
	if names := n.driverPackages(); len(names) > 0 {
		return "Go back to Debian's driver: `apt purge " + strings.Join(names, " ") + "`, then reboot."
	}
	return useStockDriver
}

// installVendorModules says how to get those of one of the vendor's DKMS packages, in the way that the node got its driver.
func (n *node) installVendorModules(name string) string {
	driver := strings.Join(n.driverPackages(), " ")
	switch {
	case strings.Contains(driver, "mofed-kernel-modules"):
		return "Where the repository is built, run `mofedeb modules --with mofed-" + name + "`. Then upgrade this node, and reboot."
	case !strings.HasPrefix(driver, "mlnx-"):
		name = "mofed-" + name
	}
	return n.withHeaders(n.aptInstall(name) + ", then reboot.")
}

// aptInstall returns a command that does something even if the package is there.
func (n *node) aptInstall(name string) string {
	if n.installed(name) {
		return "`apt install --reinstall " + name + "`"
	}
	return "`apt install " + name + "`"
}

// withHeaders puts first what DKMS needs for any build.
func (n *node) withHeaders(remedy string) string {
	if n.installed("dkms") && !n.Exists("/lib/modules/"+n.kernel+"/build") {
		return "First `apt install linux-headers-" + n.kernel + "`. " + remedy
	}
	return remedy
}

// readModprobeRules returns the file of each rule in modprobe.d, by its first two words: "blacklist mlx5_ib".
// An install rule counts only if it loads nothing.
func (n *node) readModprobeRules() map[string]string {
	rules := map[string]string{}
	for _, dir := range []string{"/lib", "/usr/lib", "/run", "/etc"} {
		for _, file := range n.Glob(dir, "modprobe.d/*.conf") {
			if dir != "/etc" && n.Exists("/etc/modprobe.d/"+path.Base(file)) {
				continue
			}
			for _, line := range uncommented(n.Value(file)) {
				if words := strings.Fields(line); len(words) > 1 && (words[0] != "install" || len(words) == 3 && loadsNothing.MatchString(words[2])) {
					rules[words[0]+" "+kmod.Name(words[1])] = file
				}
			}
		}
	}
	return rules
}

var loadsNothing = regexp.MustCompile(`(^|/)(true|false)$`)

// onCommandLine reports whether a list on the kernel's command line names a module.
func (n *node) onCommandLine(parameter, module string) bool {
	return slices.ContainsFunc(strings.Fields(n.Value("/proc/cmdline")), func(word string) bool {
		list, ok := strings.CutPrefix(word, parameter+"=")
		return ok && slices.Contains(strings.Split(strings.ReplaceAll(list, "-", "_"), ","), module)
	})
}

// whyNotLoadable returns what would make modprobe fail, with its remedy, or "".
func (n *node) whyNotLoadable(module string) string {
	name, index := kmod.Name(module), n.modules()
	switch file := n.modprobeRules()["install "+name]; {
	case n.inContainer():
		return ""
	case index == nil && n.newestKernel() != "":
		return "The running kernel, " + n.kernel + ", is no longer installed, so it can load no module. Reboot into " + n.newestKernel() + "."
	case index.Lacks(name):
		return "This kernel, " + n.kernel + ", has no module " + module + ". " + n.installKernelModule(name)
	case file != "":
		return file + " bars " + module + " with an install rule. Remove that line, run " + n.updateInitramfs() + ", and reboot."
	case n.onCommandLine("module_blacklist", name):
		return "module_blacklist on the kernel's command line bars " + module + ". Take it out, and reboot."
	case n.Value("/proc/sys/kernel/modules_disabled") == "1":
		return "kernel.modules_disabled forbids loading any more modules. Name " + module + " in /etc/modules, and reboot."
	case !index.Has(name):
		return ""
	}
	m, err := index.Read(name)
	if err != nil {
		return ""
	}
	if fault := n.judgeFit(m).fault; fault != "" {
		return m.Path + " " + fault + ". " + n.cureModule(name, m)
	}
	if reason, _ := n.signaturesEnforced(); reason != "" && !m.Signed && !m.InTree {
		return m.Path + " is unsigned, so the kernel rejects it (" + reason + "). Install it again with DKMS's key enrolled."
	}
	if line := n.refusal(name); line != "" {
		return "The kernel refused " + module + quoted(line) + ". If it was built or upgraded since the boot, run " + n.updateInitramfs() + " and reboot. If not, build it again for this kernel."
	}
	return ""
}

// installKernelModule says where the running kernel would get one of the RDMA stack's modules.
func (n *node) installKernelModule(name string) string {
	release := system.ParseOSRelease(n.Value("/etc/os-release"))
	_, architecture, cloud := strings.Cut(n.kernel, "-cloud-")
	switch {
	case n.core().vendors && consumerOf(name).module == "":
		return "MOFED's driver is incomplete: install its package again. Or: " + n.stockDriverRemedy()
	case release["ID"] == "ubuntu":
		return n.aptInstall("linux-modules-extra-"+n.kernel) + " brings it."
	case cloud:
		return "Debian's cloud kernel leaves out many drivers: `apt install linux-image-" + architecture + "`, and boot that."
	}
	return "Install this kernel's package again, or boot a kernel that was built with " + name + "."
}

// loadAtBoot says how to load a module, now and from then on.
func (n *node) loadAtBoot(module string) string {
	run, name := "Run `modprobe "+module+"`", kmod.Name(module)
	if obstacle := n.whyNotLoadable(module); obstacle != "" {
		return obstacle
	}
	switch file := n.modprobeRules()["blacklist "+name]; {
	case n.inContainer():
		return "On the host, run `modprobe " + module + "`, and start the container anew."
	case file != "":
		return run + ". The blacklist in " + file + " keeps it from loading at boot: take it out, and run " + n.updateInitramfs() + "."
	case n.onCommandLine("modprobe.blacklist", name):
		return run + ". modprobe.blacklist on the kernel's command line keeps it from loading at boot: take it out."
	case !partOfTheDriver.MatchString(name):
		return run + ", and name it in /etc/modules."
	case !n.installed("rdma-core") && !strings.HasSuffix(name, "_core"):
		return run + ". To load it at boot, `apt install rdma-core`."
	}
	return run + "; if that fails, `dmesg` says why."
}

func (n *node) updateInitramfs() string {
	if !n.Exists("/usr/sbin/update-initramfs") && n.Exists("/usr/bin/dracut") {
		return "`dracut --force`"
	}
	return "`update-initramfs -u`"
}

// cureModule says how to get a module that fits. m is the one that does not, or nil if there is none.
func (n *node) cureModule(name string, m *kmod.Module) string {
	c, core := consumerOf(name), n.core()
	displaced := m != nil && (m.InTree || m.IsDummy())
	switch {
	case core.vendors && c.vendors != "":
		return n.installVendorModules(c.vendors)
	case m == nil && c.rebuild == "":
		return n.installKernelModule(name)
	case !core.vendors && m != nil && (m.IsDummy() || c.vendors != ""):
		return "It is left over from MOFED, and hides the kernel's own. Purge its package, or delete it and run `depmod`."
	case core.vendors && displaced && c.rebuild == "":
		return "MOFED has no replacement for it. " + n.stockDriverRemedy()
	}
	against := "without MOFED's headers"
	if core.vendors {
		against = "against " + core.headers
	}
	switch {
	case core.vendors && core.headers == "":
		return "MOFED's headers for " + n.kernel + " are not in /usr/src/ofa_kernel. Install the driver's package again, then rebuild " + name + " against them."
	case m != nil && n.dkmsBuild(m) != "" && n.Exists("/usr/sbin/mofed-dkms"):
		return n.withHeaders("`mofed-dkms sync` rebuilds it " + against + ".")
	}
	remedy := "Rebuild " + name + " for " + n.kernel + " " + against
	if core.vendors && c.rebuild != "" {
		remedy += ": " + strings.ReplaceAll(c.rebuild, "{}", core.headers)
	}
	const link = "/usr/src/ofa_kernel/default"
	target, _ := n.Real(link)
	if headers, _ := n.Real(core.headers); core.vendors && n.Link(link) != "" && target != headers {
		remedy += ". Builds that go by " + link + " get other headers, until `update-alternatives --install " + link + " ofa_kernel_headers " + core.headers + " 19`"
	}
	return n.withHeaders(remedy + ".")
}
