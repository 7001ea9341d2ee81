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
	"mofedeb/internal/text/glob"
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
	err     error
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

// opens reports whether the path dir/rest is sure to lead to a file.
func (l *loader) opens(ctx context.Context, dir, rest string, links int) bool {
	name, rest, _ := strings.Cut(rest, "/")
	current := fspath.Fold(path.Join(dir, name))
	var owners []*depsolve.Package
	for _, e := range l.files[current] {
		owners = append(owners, e.owner.control)
	}
	if l.brings(ctx, owners) {
		return slices.ContainsFunc(l.files[current], func(e entry) bool {
			if e.Link == "" {
				return rest == ""
			}
			from := dir
			if path.IsAbs(e.Link) {
				from = "/"
			}
			return links < maxLinks && l.opens(ctx, from, strings.TrimSuffix(e.Link+"/"+rest, "/"), links+1)
		})
	}
	if rest != "" {
		return l.opens(ctx, current, rest, links)
	}
	if l.suite.contents == nil && slices.Contains(fspath.LoaderDirs(l.suite.architecture), dir) {
		return l.bringsOneOf(ctx, l.suite.libraryPackages(name))
	}
	return l.bringsOneOf(ctx, l.suite.Owners(current))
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

// finds reports whether a NEEDED entry resolves, and whether it does so outside the file's RUNPATH.
func (l *loader) finds(ctx context.Context, file File, needed string) (found, inSystem bool) {
	if strings.Contains(needed, "/") {
		return path.IsAbs(needed) && l.opens(ctx, "/", needed, 0), false
	}
	inDir := func(dir string) bool { return l.opens(ctx, "/", dir+"/"+needed, 0) }
	if slices.ContainsFunc(runPath(file), inDir) {
		return true, false
	}
	if l.bringsOneOf(ctx, l.suite.libraryPackages(needed)) {
		return true, true
	}
	return slices.ContainsFunc(fspath.LoaderDirs(l.suite.architecture), inDir), false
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
		l := &loader{set: p.set, member: m, brought: map[string]bool{}}
		unresolved := map[string][]string{}
		type search struct{ runPath, needed string }
		results := map[search]bool{}
		for _, file := range m.Files {
			for _, needed := range file.Needed {
				p.check.Cases++
				key := search{strings.Join(runPath(file), ":"), needed}
				found, known := results[key]
				if !known {
					var inSystem bool
					found, inSystem = l.finds(ctx, file, needed)
					results[key] = found
					if inSystem && slices.ContainsFunc(shipped[needed], func(e entry) bool { return l.brings(ctx, []*depsolve.Package{e.owner.control}) }) {
						p.note("%s of %s runs on Debian's %s, though the package brings its own", file.Path, m.name(), needed)
					}
				}
				if !found && !glob.Any(m.External, needed) {
					unresolved[needed] = append(unresolved[needed], file.Path)
				}
			}
		}
		if l.err != nil {
			return l.err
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
		case l.opens(ctx, "/", e.Path, 0):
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
