package migrate

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/system"
)

// A unit is a service or socket of a vendor package that the node starts at boot.
type unit struct {
	Name        string `json:"name"`
	Counterpart string `json:"counterpart"`
}

// units names the systemd services and sockets of an installed package. An init script counts as its service.
func (n *node) units(name string) (units []string) {
	for _, list := range []string{name, name + ":" + n.architecture} {
		text, _ := fs.ReadFile(n.files, "var/lib/dpkg/info/"+list+".list")
		for file := range strings.SplitSeq(string(text), "\n") {
			switch dir, kind := path.Dir(file), path.Ext(file); {
			case dir == "/etc/init.d":
				units = append(units, path.Base(file)+".service")
			case strings.HasSuffix(dir, "/systemd/system") && (kind == ".service" || kind == ".socket"):
				units = append(units, path.Base(file))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(units)))
}

func (n *node) exists(pattern string) bool {
	found, _ := fs.Glob(n.files, pattern)
	return len(found) > 0
}

// enabled follows systemd, which ignores the links of an init script that has a unit or a mask.
func (n *node) enabled(unit string) bool {
	if target, _ := fs.ReadLink(n.files, "etc/systemd/system/"+unit); target == "/dev/null" {
		return false
	}
	hasUnit := n.exists("lib/systemd/system/"+unit) || n.exists("usr/lib/systemd/system/"+unit)
	return n.exists("etc/systemd/system/*.wants/"+unit) || !hasUnit && n.exists("etc/rc[2-5].d/S[0-9][0-9]"+strings.TrimSuffix(unit, ".service"))
}

// successor finds the counterpart's unit: by its name or, as with opensmd, because there is no other.
func (u unit) successor(ours []string) string {
	for _, name := range []string{u.Name, "mofed-" + u.Name} {
		if slices.Contains(ours, name) {
			return name
		}
	}
	if len(ours) == 1 && path.Ext(ours[0]) == path.Ext(u.Name) && strings.HasPrefix(u.Name, strings.TrimSuffix(strings.TrimPrefix(ours[0], "mofed-"), path.Ext(u.Name))) {
		return ours[0]
	}
	return ""
}

// carry enables the counterpart's unit, and says so. It starts nothing, because openibd would reload the driver.
func (u unit) carry(ctx context.Context, n *node) string {
	next := u.successor(n.units(u.Counterpart))
	if next == "" {
		return fmt.Sprintf("warning: %s was enabled, and %s has no such service", u.Name, u.Counterpart)
	}
	if next != u.Name && slices.ContainsFunc(n.installed, n.ships(u.Name)) && n.enabled(u.Name) {
		return fmt.Sprintf("Debian's %s is enabled, so %s is not.", u.Name, next)
	}
	if _, err := output(ctx, "systemctl", "enable", "--", next); err != nil {
		return fmt.Sprintf("warning: %s was enabled, and %s could not be: %v", u.Name, next, err)
	}
	return fmt.Sprintf("Enabled %s, as %s was. It starts at the next boot, or with: systemctl start %[1]s", next, u.Name)
}

func (n *node) ships(unit string) func(system.Package) bool {
	return func(p system.Package) bool { return slices.Contains(n.units(p.Name), unit) }
}
