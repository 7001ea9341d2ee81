package repack

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

// moduleDirs holds the new directories of the modules that Python and Perl found by themselves.
type moduleDirs struct{ python, perl []string }

var moduleDir = regexp.MustCompile(`^/usr/(?:local/)?(?:share/perl5|lib/[^/]+/perl5/[^/]+|(?:share|lib/[^/]+)/perl/5[^/]*|lib/(python)3[^/]*/(?:dist|site)-packages)/`)

// withDependencies returns a package and those of the bundle that it needs, directly or not.
func (p *planner) withDependencies(d *draft) []*draft {
	needed := []*draft{d}
	for i := 0; i < len(needed); i++ {
		for _, other := range p.kept() {
			if !slices.Contains(needed, other) && needed[i].dependsOn(other) {
				needed = append(needed, other)
			}
		}
	}
	return needed
}

func modulesOf(drafts []*draft) (dirs moduleDirs) {
	for _, d := range drafts {
		for _, file := range d.placed {
			parts := moduleDir.FindStringSubmatch(file.folded)
			if parts == nil || file.plan.Path == file.folded {
				continue
			}
			switch dir, whole := strings.CutSuffix(file.plan.Path, file.folded[len(parts[0])-1:]); {
			case !whole || !isPlainPath(dir):
			case parts[1] == "python":
				dirs.python = appendNew(dirs.python, dir)
			default:
				dirs.perl = appendNew(dirs.perl, dir)
			}
		}
	}
	return dirs
}

// variables yields the environment variables that would name the directories.
func (m moduleDirs) variables() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		if len(m.python) > 0 && !yield("PYTHONPATH", strings.Join(m.python, ":")) {
			return
		}
		if len(m.perl) > 0 {
			yield("PERL5LIB", strings.Join(m.perl, ":"))
		}
	}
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
