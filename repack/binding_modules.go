package repack

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/resolver"
)

// moduleDirs holds the new directories of the modules that were on Python's and Perl's default search paths.
type moduleDirs struct{ python, perl []string }

var moduleDir = regexp.MustCompile(`^/usr/(?:local/)?(?:share/perl5|lib/[^/]+/perl5/[^/]+|(?:share|lib/[^/]+)/perl/5[^/]*|lib/(python)3[^/]*/(?:dist|site)-packages)/`)

// withDependencies returns a package and those of the bundle that it needs, directly or not.
func (s *draftSet) withDependencies(d *draft) []*draft {
	needed := []*draft{d}
	for i := 0; i < len(needed); i++ {
		for _, other := range s.kept() {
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

func (d *draft) dependsOn(other *draft) bool {
	return slices.ContainsFunc(slices.Concat(d.declared["Depends"], d.wanted["Depends"]), func(choices control.Alternatives) bool {
		return choices[0].Name == other.vendor.name
	})
}

// wantInterpreters adds python3 to the Depends of a package with Python scripts. The vendor often omits it.
func wantInterpreters(d *draft, suite *resolver.Suite) {
	if suite.Has("python3") && slices.ContainsFunc(d.placed, func(file *placedFile) bool { return file.interpreter() == "python3" }) {
		d.wantName("Depends", "python3")
	}
}
