package repack

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/debian/maintscript"
	"mofedeb/recipes"
)

// planScripts accounts for the vendor's maintainer scripts, none of which is carried over, and generates ours.
func (p *planner) planScripts(d *draft) {
	review, reviewed := d.recipes.Last(func(r recipes.Recipe) bool { return r.ScriptsReviewed })
	for _, name := range slices.Sorted(maps.Keys(d.vendor.scripts)) {
		switch steps, standard := d.vendor.standard[name]; {
		case reviewed:
			d.note(ReplacedScript, name, "%s", review.Reason)
		case standard:
			d.note(ReplacedScript, name, "The general rules cover all that it does: %s.", cmp.Or(strings.Join(steps, ", "), "nothing"))
		default:
			d.note(DroppedScript, name, "no recipe accounts for it")
		}
	}
	for _, recipe := range d.recipes {
		for _, group := range recipe.Groups {
			d.wantName("Depends", "passwd")
			d.scripts.Postinst = append(d.scripts.Postinst, fmt.Sprintf(`
if [ "$1" = configure ] && ! getent group %[1]s >/dev/null; then
	groupadd --system %[1]s
fi`, maintscript.Quote(group)))
		}
	}
	if slices.ContainsFunc(d.placed, p.isPublicLibrary) {
		d.scripts.Triggers = append(d.scripts.Triggers, "activate-noawait ldconfig")
	}
	p.planSystemSetup(d)
	d.cleanBytecode()
	p.planUnits(d)
}

// restoreOpt undoes dpkg's removal of an empty /opt, which every Debian system has but no package owns.
func (d *draft) restoreOpt() {
	if slices.ContainsFunc(d.files(), func(file FilePlan) bool { return fspath.Within(file.Path, "/opt") }) {
		d.scripts.Postrm = append(d.scripts.Postrm, `[ -e "${DPKG_ROOT:-}/opt" ] || mkdir -m 755 "${DPKG_ROOT:-}/opt"`)
	}
}

func (p *planner) isPublicLibrary(file *placedFile) bool {
	return file.elf != nil && file.elf.Soname != "" && slices.Contains(fspath.LoaderDirs(p.suite.Architecture()), fspath.Fold(path.Dir(file.plan.Path)))
}

// units lists the package's systemd units, less those whose names a script could misread.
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

// planUnits tells systemd of a package's units. None is enabled or started.
func (p *planner) planUnits(d *draft) {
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
	systemctl --system stop `+strings.Join(patterns, " ")+` || true
fi`)
	}
}

// text returns a file of which the scan kept every line.
func (f *placedFile) text() []byte {
	if f.content.Kind != deb.Regular {
		return nil
	}
	return []byte(strings.Join(f.content.lines, "\n"))
}
