package repack

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/debian/maintscript"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

// planSystemSetup has postinst apply the package's sysusers.d and tmpfiles.d files. systemd would do so only at the next boot.
func planSystemSetup(d *draft, suite *resolver.Suite, allowed closedList) {
	if users := d.declarations("sysusers.d"); len(users) > 0 {
		var choices control.Alternatives
		for _, name := range []string{"systemd", "systemd-standalone-sysusers"} {
			if suite.Has(name) {
				choices = append(choices, control.Relation{Name: name})
			}
		}
		if len(choices) > 0 {
			d.wanted["Depends"] = append(d.wanted["Depends"], choices)
		}
		d.scripts.Postinst = append(d.scripts.Postinst, applyDeclarations("systemd-sysusers", "", users))
	}
	temporary := d.declarations("tmpfiles.d")
	if len(temporary) == 0 {
		return
	}
	// As in debhelper, a line that cannot be carried out here is left to the next boot.
	d.scripts.Postinst = append(d.scripts.Postinst, applyDeclarations("systemd-tmpfiles --create", " || true", temporary))
	if dirs := stateDirs(d, temporary, allowed); len(dirs) > 0 {
		d.scripts.Postrm = append(d.scripts.Postrm, fmt.Sprintf("if [ \"$1\" = purge ]; then\n\trmdir %s 2>/dev/null || true\nfi", strings.Join(dirs, " ")))
	}
}

// declarations lists the package's files in one of systemd's directories.
func (d *draft) declarations(dir string) []*placedFile {
	return slices.DeleteFunc(slices.Clone(d.placed), func(file *placedFile) bool {
		name := file.plan.Path
		return file.Kind == deb.Directory || !recipes.MatchesFile(name, "/etc/"+dir+"/*.conf", "/usr/lib/"+dir+"/*.conf", "/lib/"+dir+"/*.conf")
	})
}

func applyDeclarations(command, onFailure string, files []*placedFile) string {
	names := mapped(files, func(file *placedFile) string { return maintscript.Quote(path.Base(file.plan.Path)) })
	return fmt.Sprintf(`
if [ "$1" = configure ] && command -v %s >/dev/null; then
	%s ${DPKG_ROOT:+--root="$DPKG_ROOT"} -- %s%s
fi`, strings.Fields(command)[0], command, strings.Join(names, " "), onFailure)
}

// stateDirs returns, as shell words and deepest first, the package's own directories that tmpfiles.d makes on disk.
func stateDirs(d *draft, files []*placedFile, allowed closedList) (words []string) {
	for _, file := range files {
		for _, line := range file.content.lines {
			fields := strings.Fields(line)
			if len(fields) < 2 || !strings.ContainsAny(fields[0][:1], "dD") {
				continue
			}
			for dir := path.Clean(fields[1]); recipes.MatchesFile(dir, "/var/*/*") && isPlainPath(dir) && allowed.mayWrite(d, dir); dir = path.Dir(dir) {
				words = appendNew(words, `"${DPKG_ROOT:-}`+dir+`"`)
			}
		}
	}
	slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) })
	return words
}

// units lists the package's systemd units, except those whose names are unsafe in a script.
func (d *draft) units() (names []string) {
	for _, file := range d.files() {
		name := path.Base(file.Path)
		plain := isPlainPath(name) && name[0] != '-'
		if fspath.Fold(path.Dir(file.Path)) == unitDir && plain && unitName.FindString(strings.Replace(name, "@", "", 1)) != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// planUnits adds the preset and the script steps for the package's units. No unit is enabled or started.
func (d *draft) planUnits() {
	units := d.units()
	if len(units) == 0 {
		return
	}
	// Without a preset, systemd enables every unit on the first boot of an image.
	if !d.frozen {
		preset := "disable " + strings.Join(units, "\ndisable ") + "\n"
		d.addFile(recipes.File{Path: "/usr/lib/systemd/system-preset/80-" + d.name + ".preset", Content: preset})
	}
	const reload = `
if [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
	systemctl --system daemon-reload || true
fi`
	patterns := mapped(units, func(unit string) string { return maintscript.Quote(strings.Replace(unit, "@", "@*", 1)) })
	d.scripts.Add(maintscript.Set{Postinst: []string{reload}, Postrm: []string{`
if [ "$1" = purge ] && [ -d "${DPKG_ROOT:-}/etc/systemd/system" ]; then
	find "${DPKG_ROOT:-}/etc/systemd/system" -xtype l \( -name ` + strings.Join(patterns, " -o -name ") + ` \) -delete
fi`, reload}})
	// Stopping a unit of the kernel driver would unload it.
	if d.kind != recipes.Kernel {
		d.scripts.Prerm = append(d.scripts.Prerm, `
if [ "$1" = remove ] && [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
	deb-systemd-invoke stop `+strings.Join(patterns, " ")+` || true
fi`)
	}
}

// enable makes a unit of the package start from the next boot on, until the administrator disables it.
func (d *draft) enable(unit string) {
	if !slices.Contains(d.units(), unit) {
		return
	}
	for i, file := range d.added {
		if path.Ext(file.Path) == ".preset" {
			d.added[i].Content = []byte(strings.Replace(string(file.Content), "disable "+unit+"\n", "enable "+unit+"\n", 1))
		}
	}
	d.scripts.Postinst = append(d.scripts.Postinst, fmt.Sprintf(`
if [ "$1" = configure ]; then
	if deb-systemd-helper --quiet was-enabled %[1]s; then
		deb-systemd-helper enable %[1]s >/dev/null || true
	else
		deb-systemd-helper update-state %[1]s >/dev/null || true
	fi
fi`, unit))
	d.scripts.Postrm = slices.Insert(d.scripts.Postrm, 0, fmt.Sprintf(`
if [ "$1" = purge ]; then
	deb-systemd-helper purge %s >/dev/null || true
fi`, unit))
}
