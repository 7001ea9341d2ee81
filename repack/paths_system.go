package repack

import (
	"path"
	"regexp"
	"strings"

	"mofedeb/recipes"
)

const unitDir = "/usr/lib/systemd/system"

// systemDirOf returns the directory in which the system must find name, if there is one.
func systemDirOf(name string) string {
	for _, dir := range []string{"/systemd/system", "/udev/rules.d", "/udev", "/modprobe.d", "/modules-load.d", "/depmod.d", "/sysctl.d", "/sysusers.d", "/tmpfiles.d"} {
		for _, root := range []string{"/etc", "/usr/lib"} {
			if strings.HasPrefix(name, root) && strings.HasPrefix(name[len(root):], dir+"/") {
				return root + dir
			}
		}
	}
	for _, dir := range []string{
		"/etc/init.d", "/etc/default", "/etc/logrotate.d", "/etc/security/limits.d", "/usr/lib/modules", "/usr/lib/firmware", "/usr/share/dkms",
	} {
		if strings.HasPrefix(name, dir+"/") {
			return dir
		}
	}
	return ""
}

func isUnit(name string) bool { return strings.HasSuffix(systemDirOf(name), "/systemd/system") }

// isHook reports whether the system reads a file because of the directory that it is in. Such a file has no effect under the prefix.
func isHook(name string) bool {
	return recipes.MatchesFile(name, "/usr/lib/*.d", "/usr/lib/systemd", "/usr/lib/udev", "/usr/lib/modules", "/usr/lib/kernel", "/usr/lib/dracut",
		"/usr/lib/NetworkManager", "/usr/share/dbus-1", "/usr/share/polkit-1", "/usr/share/pam-configs", "/usr/share/initramfs-tools")
}

var orderingNumber = regexp.MustCompile(`^[0-9]+-`)

// systemDestination keeps a file in its system directory, under a name that neither clashes with Debian's nor overrides it.
// It returns "" if the closed list allows no such name.
func (p placer) systemDestination(d *draft, name string) string {
	if systemDirOf(name) == "" {
		return ""
	}
	if isUnit(name) {
		name = unitDir + name[len(systemDirOf(name)):] // /etc/systemd/system belongs to the administrator
		if unit, setting, isDropIn := strings.Cut(name[len(unitDir)+1:], ".d/"); isDropIn {
			return p.dropInDestination(d, unit, setting)
		}
	}
	base := path.Base(name)
	number := orderingNumber.FindString(base)
	for _, candidate := range []string{name, path.Join(path.Dir(name), number+"mofed-"+base[len(number):])} {
		if p.allowed.mayWrite(d, candidate) && (candidate != name || !p.debianShips(d, name)) {
			return candidate
		}
	}
	return ""
}

// dropInDestination names a drop-in after its unit, which may have been renamed. It returns "" if the bundle lacks the unit.
func (p placer) dropInDestination(d *draft, unit, setting string) string {
	template := instanceName.ReplaceAllString(unit, "@$1")
	for _, other := range p.drafts.kept() {
		for _, file := range other.vendor.files {
			base := path.Base(file.folded)
			if base != unit && base != template || !isUnit(file.folded) || path.Dir(file.folded) != systemDirOf(file.folded) {
				continue
			}
			if !other.frozen && path.Base(p.systemDestination(other, file.folded)) != base {
				unit = "mofed-" + unit
			}
			if name := unitDir + "/" + unit + ".d/" + setting; p.allowed.mayWrite(d, name) {
				return name
			}
			return ""
		}
	}
	return ""
}

var instanceName = regexp.MustCompile(`@.*(\.[a-z]+)$`)
