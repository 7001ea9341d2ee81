package resolver

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/plaintext"
)

// maxLinks is the kernel's limit of symbolic links in one path.
const maxLinks = 40

// A loader looks for libraries as ld.so would on a node where only one package
// was asked for: it sees what that package's Depends bring, whichever
// alternatives are taken.
type loader struct {
	*set
	member  *member
	brought map[string]bool // by list of packages
	found   map[search]library
	err     error
}

type search struct{ runPath, needed string }

// A library is what the loader finds for a name.
type library struct {
	found    bool
	ours     *entry // nil if it is Debian's
	inSystem bool   // it is Debian's, and outside the RUNPATH
}

func (p *prover) loaderFor(m *member) *loader {
	if p.loaders[m] == nil {
		p.loaders[m] = &loader{set: p.set, member: m, brought: map[string]bool{}, found: map[search]library{}}
	}
	return p.loaders[m]
}

// brings reports whether one of packages is sure to be installed.
func (l *loader) brings(ctx context.Context, packages []*depsolve.Package) bool {
	if len(packages) == 0 || slices.Contains(packages, l.member.control) {
		return len(packages) > 0
	}
	var key strings.Builder
	for _, p := range packages {
		key.WriteString(p.Name + "=" + p.Version + " ")
	}
	sure, known := l.brought[key.String()]
	if !known {
		var err error
		if sure, err = l.solver.Implies(ctx, l.member.control, packages); err != nil {
			l.err = err
		}
		l.brought[key.String()] = sure
	}
	return sure
}

func (l *loader) bringsOneOf(ctx context.Context, names []string) bool {
	return l.brings(ctx, l.universe.Candidates(strings.Join(names, "|")))
}

// open returns the file that the path dir/rest resolves to, if that is certain.
func (l *loader) open(ctx context.Context, dir, rest string, links int) library {
	name, rest, _ := strings.Cut(rest, "/")
	current := fspath.Fold(path.Join(dir, name))
	var owners, sure []*depsolve.Package
	for _, e := range l.files[current] {
		if owners = append(owners, e.owner.control); l.brings(ctx, []*depsolve.Package{e.owner.control}) {
			sure = append(sure, e.owner.control)
		}
	}
	switch {
	case l.brings(ctx, owners):
		for _, e := range l.files[current] {
			if len(sure) > 0 && !slices.Contains(sure, e.owner.control) {
				continue
			}
			if e.Link == "" && rest == "" {
				return library{found: true, ours: &e}
			}
			from := dir
			if path.IsAbs(e.Link) {
				from = "/"
			}
			if e.Link != "" && links < maxLinks {
				if target := l.open(ctx, from, strings.TrimSuffix(e.Link+"/"+rest, "/"), links+1); target.found {
					return target
				}
			}
		}
		return library{}
	case rest != "":
		return l.open(ctx, current, rest, links)
	case l.suite.contents == nil && slices.Contains(fspath.LoaderDirs(l.suite.architecture), dir):
		return library{found: l.bringsOneOf(ctx, l.suite.libraryPackages(name))}
	}
	return library{found: l.bringsOneOf(ctx, l.suite.Owners(current))}
}

// runPath returns the directories that a file names, as they are on any node.
func runPath(file File) []string {
	origin := path.Dir(file.Path)
	expand := strings.NewReplacer("${ORIGIN}", origin, "$ORIGIN", origin)
	var dirs []string
	for dir := range strings.SplitSeq(strings.Join(file.RunPath, ":"), ":") {
		if dir = expand.Replace(dir); path.IsAbs(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// find resolves a NEEDED entry.
func (l *loader) find(ctx context.Context, file File, needed string) library {
	dirs := runPath(file)
	key := search{strings.Join(dirs, ":"), needed}
	result, known := l.found[key]
	if !known {
		result = l.search(ctx, dirs, needed)
		l.found[key] = result
	}
	return result
}

func (l *loader) search(ctx context.Context, runPath []string, needed string) library {
	inDirs := func(dirs ...string) library {
		for _, dir := range dirs {
			if result := l.open(ctx, "/", dir+"/"+needed, 0); result.found {
				return result
			}
		}
		return library{}
	}
	if path.IsAbs(needed) {
		return inDirs("")
	} else if strings.Contains(needed, "/") {
		return library{}
	}
	if result := inDirs(runPath...); result.found {
		return result
	}
	if l.bringsOneOf(ctx, l.suite.libraryPackages(needed)) {
		return library{found: true, inSystem: true}
	}
	return inDirs(fspath.LoaderDirs(l.suite.architecture)...)
}

func (p *prover) checkLibraries(ctx context.Context) error {
	shipped := map[string][]entry{}
	for _, m := range p.members {
		for _, file := range m.Files {
			if name := path.Base(file.Path); !file.Dir && strings.Contains(name, ".so") {
				shipped[name] = append(shipped[name], entry{file, m})
			}
		}
	}
	for _, m := range p.members {
		l := p.loaderFor(m)
		unresolved, onDebians := map[string][]string{}, map[string][]string{}
		for _, file := range m.Files {
			for _, needed := range file.Needed {
				p.check.Cases++
				result := l.find(ctx, file, needed)
				if result.inSystem && slices.ContainsFunc(shipped[needed], func(e entry) bool { return l.brings(ctx, []*depsolve.Package{e.owner.control}) }) {
					onDebians[needed] = append(onDebians[needed], file.Path)
				}
				if !result.found && !plaintext.MatchAny(m.External, needed) {
					unresolved[needed] = append(unresolved[needed], file.Path)
				}
			}
		}
		if l.err != nil {
			return l.err
		}
		for _, needed := range slices.Sorted(maps.Keys(onDebians)) {
			p.note("%s of %s runs on Debian's %s, though the package brings its own", onDebians[needed][0], m.name(), needed)
		}
		for _, needed := range slices.Sorted(maps.Keys(unresolved)) {
			if reason := l.explainUnresolved(ctx, needed, shipped[needed]); reason != "" {
				p.report(m.name(), "%s needs %s for %s, %s", m.name(), needed, enumerate(unresolved[needed]), reason)
			} else {
				p.note("%s is needed, but its package is unknown without Contents", needed)
			}
		}
	}
	return nil
}

// explainUnresolved explains an unresolved library. It is empty if only Contents could tell.
func (l *loader) explainUnresolved(ctx context.Context, needed string, copies []entry) string {
	for _, e := range copies {
		switch {
		case !l.brings(ctx, []*depsolve.Package{e.owner.control}):
		case l.open(ctx, "/", e.Path, 0).found:
			return fmt.Sprintf("but the loader does not look in %s, where %s has it; add that to the RUNPATH with a recipe", path.Dir(e.Path), e.owner.name())
		default:
			return fmt.Sprintf("but %s of %s is a link to %s, which no dependency ships", e.Path, e.owner.name(), e.Link)
		}
	}
	if len(copies) > 0 {
		return fmt.Sprintf("but does not depend on %s, which has it; add that dependency with a recipe", copies[0].owner.name())
	}
	if relation, ok := l.suite.LibraryDepends(needed); ok {
		return fmt.Sprintf("but does not depend on Debian's %s, which has it; add that dependency with a recipe", relation)
	}
	if l.suite.contents == nil {
		return ""
	}
	return "which no package has; declare it external in a recipe, or leave the package out with --exclude"
}
