package repack

import (
	"path"
	"regexp"
	"slices"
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

// isHook names the shared directories' files that take effect just by lying there, and so stop working under the prefix.
func isHook(name string) bool {
	return recipes.MatchesFile(name, "/usr/lib/*.d", "/usr/lib/systemd", "/usr/lib/udev", "/usr/lib/modules", "/usr/lib/kernel", "/usr/lib/dracut",
		"/usr/lib/NetworkManager", "/usr/share/dbus-1", "/usr/share/polkit-1", "/usr/share/pam-configs", "/usr/share/initramfs-tools")
}

var orderingNumber = regexp.MustCompile(`^[0-9]+-`)

// systemDestination leaves a file in its directory, under a name that neither clashes with Debian's nor overrides it.
// It returns "" if the closed list has no room for it there.
func (p *planner) systemDestination(d *draft, name string) string {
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
		if p.mayWrite(d, candidate) && (candidate != name || !p.debianShips(d, name)) {
			return candidate
		}
	}
	return ""
}

// dropInDestination follows the unit that a drop-in is for, whichever package has that. It returns "" if none has.
func (p *planner) dropInDestination(d *draft, unit, setting string) string {
	template := instanceName.ReplaceAllString(unit, "@$1")
	for _, other := range p.kept() {
		for _, file := range other.vendor.files {
			base := path.Base(file.folded)
			if base != unit && base != template || !isUnit(file.folded) || path.Dir(file.folded) != systemDirOf(file.folded) {
				continue
			}
			if !other.frozen && path.Base(p.systemDestination(other, file.folded)) != base {
				unit = "mofed-" + unit
			}
			if name := unitDir + "/" + unit + ".d/" + setting; p.mayWrite(d, name) {
				return name
			}
			return ""
		}
	}
	return ""
}

var (
	instanceName = regexp.MustCompile(`@.*(\.[a-z]+)$`)
	aliasSetting = regexp.MustCompile(`^\s*Alias\s*=`)
)

// dropAliases keeps "systemctl enable" from putting a link in /etc that takes the name of one of Debian's units.
func (p *planner) dropAliases(d *draft) {
	for _, file := range d.placed {
		for _, line := range file.content.lines {
			if !isUnit(file.folded) || !aliasSetting.MatchString(line) {
				continue
			}
			// An earlier edit has renamed the bundle's own units.
			edit := Edit{Old: line, New: line}
			at := slices.IndexFunc(file.plan.Edits, func(earlier Edit) bool { return earlier.Old == line })
			if at >= 0 {
				edit = file.plan.Edits[at]
			}
			aliases := strings.Fields(aliasSetting.ReplaceAllString(edit.New, ""))
			kept := slices.DeleteFunc(slices.Clone(aliases), func(alias string) bool { return !p.mayWrite(d, unitDir+"/"+alias) })
			switch {
			case len(kept) == len(aliases):
			case d.frozen:
				d.leaveOut(false, "it is frozen, and %s has %s, which would stand in for a unit of Debian's", file.Path, strings.TrimSpace(line))
			default:
				edit.New = "Alias=" + strings.Join(kept, " ")
				file.plan.Edits = append(slices.DeleteFunc(file.plan.Edits, func(earlier Edit) bool { return earlier.Old == line }), edit)
				d.note(ConfinedFile, file.Path, "%s became %s", strings.TrimSpace(line), edit.New)
			}
		}
	}
}
