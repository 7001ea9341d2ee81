package repack

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/debian/maintscript"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

// planScripts generates a package's maintainer scripts (rule 5). The vendor's are never shipped; it records what covers each of them.
func planScripts(d *draft, suite *resolver.Suite, allowed closedList) {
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
	if slices.ContainsFunc(d.placed, func(file *placedFile) bool { return isPublicLibrary(file, suite.Architecture()) }) {
		d.scripts.Triggers = append(d.scripts.Triggers, "activate-noawait ldconfig")
	}
	planSystemSetup(d, suite, allowed)
	d.cleanBytecode()
	d.planUnits()
}

// restoreOpt undoes dpkg's removal of an empty /opt, which every Debian system has but no package owns.
func (d *draft) restoreOpt() {
	if slices.ContainsFunc(d.files(), func(file FilePlan) bool { return fspath.Within(file.Path, "/opt") }) {
		d.scripts.Postrm = append(d.scripts.Postrm, `[ -e "${DPKG_ROOT:-}/opt" ] || mkdir -m 755 "${DPKG_ROOT:-}/opt"`)
	}
}

func isPublicLibrary(file *placedFile, architecture string) bool {
	return file.elf != nil && file.elf.Soname != "" && slices.Contains(fspath.LoaderDirs(architecture), fspath.Fold(path.Dir(file.plan.Path)))
}

// cleanBytecode removes what Python compiles beside a package's modules, which dpkg would leave behind with their directories.
func (d *draft) cleanBytecode() {
	if !slices.ContainsFunc(d.placed, func(file *placedFile) bool {
		return strings.HasSuffix(file.plan.Path, ".py") && !isUnusedAtRunTime(file.folded)
	}) {
		return
	}
	d.scripts.Prerm = append(d.scripts.Prerm, `
dpkg-query --listfiles "$DPKG_MAINTSCRIPT_PACKAGE" | sed -n 's,^\(/.*\)\.py$,\1,p' | while IFS= read -r module; do
	cache="${DPKG_ROOT:-}${module%/*}/__pycache__"
	if [ -d "$cache" ]; then
		rm -f "$cache/${module##*/}".*.pyc
		rmdir --ignore-fail-on-non-empty "$cache"
	fi
done`)
}
