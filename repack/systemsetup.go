package repack

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/maintscript"
	"mofedeb/recipes"
)

// planSystemSetup makes the users and directories that a package declares to systemd, which would wait for the next boot.
func (p *planner) planSystemSetup(d *draft) {
	if users := d.declarations("sysusers.d"); len(users) > 0 {
		var choices control.Alternatives
		for _, name := range []string{"systemd", "systemd-standalone-sysusers"} {
			if p.suite.Has(name) {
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
	if dirs := p.stateDirs(d, temporary); len(dirs) > 0 {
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
func (p *planner) stateDirs(d *draft, files []*placedFile) (words []string) {
	for _, file := range files {
		for _, line := range file.content.lines {
			fields := strings.Fields(line)
			if len(fields) < 2 || !strings.ContainsAny(fields[0][:1], "dD") {
				continue
			}
			for dir := path.Clean(fields[1]); recipes.MatchesFile(dir, "/var/*/*") && isPlainPath(dir) && p.mayWrite(d, dir); dir = path.Dir(dir) {
				words = appendNew(words, `"${DPKG_ROOT:-}`+dir+`"`)
			}
		}
	}
	slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) })
	return words
}
