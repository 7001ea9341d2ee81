package repack

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/recipes"
)

// layout answers where a vendor's path has gone, across all packages of the bundle.
type layout struct {
	files map[string]string // new paths by old
	trees map[string]string // directories and files that moved as a whole
	// directories holds the old paths of those that have a moved file below them.
	directories map[string]bool
	units       map[string]string // new names by old, for those that were renamed
	// linkedAt holds, by the old path of a file or directory, the places where a program still looks for it.
	linkedAt map[string][]string
	// linkTargets holds, by the old path of a link, where the files went that were shipped below it.
	linkTargets map[string]string
}

func newLayout() layout {
	return layout{map[string]string{}, map[string]string{}, map[string]bool{}, map[string]string{}, map[string][]string{}, map[string]string{}}
}

func (l layout) link(old, place string) { l.linkedAt[old] = appendNew(l.linkedAt[old], place) }

func (l layout) record(file *placedFile, treeFrom, treeTo string) {
	if file.Kind != deb.Directory {
		l.files[file.folded] = file.plan.Path
	}
	if treeFrom != "" {
		l.trees[treeFrom] = treeTo
		for dir := path.Dir(file.folded); len(dir) >= len(treeFrom) && !l.directories[dir]; dir = path.Dir(dir) {
			l.directories[dir] = true
		}
	}
	if old, renamed := path.Base(file.folded), path.Base(file.plan.Path); isUnit(file.folded) && old != renamed {
		l.units[old] = renamed
	}
}

// locate returns the part of name that moved, and its new path. They are equal if nothing moved.
func (p *planner) locate(name string) (from, to string) {
	if moved, found := p.layout.files[name]; found {
		return name, moved
	}
	// An unknown name below a moved directory is a plug-in or data file, unless it is Debian's.
	if len(p.suite.Owners(name)) > 0 && !p.layout.directories[name] {
		return name, name
	}
	for dir := name; dir != "/" && dir != "."; dir = path.Dir(dir) {
		if !p.layout.directories[dir] {
			continue
		}
		if isSearchedByManyPrograms(dir) || (dir != name && dir != path.Dir(name) && p.suite.IsDirectory(dir)) {
			break
		}
		for top := dir; top != "/"; top = path.Dir(top) {
			if moved, found := p.layout.trees[top]; found {
				return dir, moved + dir[len(top):]
			}
		}
	}
	return name, name
}

// isSearchedByManyPrograms names the directories that many packages add to.
// A program that names one means Debian's, even if the vendor adds to it too.
func isSearchedByManyPrograms(dir string) bool {
	return recipes.MatchesFile(dir, "/usr/share/man", "/usr/share/info", "/usr/share/locale", "/usr/share/misc", "/usr/share/bash-completion",
		"perl", "perl5", "python3*", "dist-packages", "site-packages", "pkgconfig", "cmake", "java", "applications", "icons")
}

// relocated returns the new path of name, or name as it was written.
func (p *planner) relocated(name string) string {
	folded := fspath.Fold(name)
	if from, to := p.locate(folded); from != to {
		return to + folded[len(from):]
	}
	return name
}

// relink points a symbolic link at its target's new place.
func (p *planner) relink(file *placedFile) {
	target := fspath.LinkTarget(file.Path, file.Link)
	moved := cmp.Or(p.layout.linkTargets[file.folded], p.relocated(target))
	if _, ours := p.layout.files[target]; !ours && p.layout.linkTargets[file.folded] == "" && !strings.Contains(file.Link, "/") {
		return // its target is a sibling that this bundle lacks; it must not become Debian's
	}
	if text := linkText(file.plan.Path, moved); text != file.Link && (file.plan.Path != file.Path || moved != target) {
		file.plan.Link = text
	}
}

// linkText follows Debian's policy: relative within a top-level directory, and else absolute.
func linkText(name, target string) string {
	if childOf(name, "") == childOf(target, "") {
		if relative, err := filepath.Rel(path.Dir(name), target); err == nil {
			return relative
		}
	}
	return target
}

// keepOldPaths adds links for commands that Debian does not have, and for the
// files that programs find through a path that could not be rewritten.
func (p *planner) keepOldPaths() {
	for _, d := range p.kept() {
		for _, file := range d.placed {
			if file.Kind == deb.Directory || d.frozen || file.plan.Path == file.folded {
				continue
			}
			var links []string
			if isCommand(file.folded) && p.commandIsFree(path.Base(file.folded)) {
				links = append(links, file.folded)
			}
			for old := file.folded; old != "/"; old = path.Dir(old) {
				for _, place := range p.layout.linkedAt[old] {
					links = appendNew(links, place+file.folded[len(old):])
				}
			}
			for _, link := range links {
				d.added = append(d.added, FilePlan{Path: link, Link: linkText(link, file.plan.Path)})
			}
		}
	}
}

func isCommand(name string) bool {
	dir := path.Dir(name)
	return dir == "/usr/bin" || dir == "/usr/sbin"
}

// commandIsFree reports whether no command of Debian's has this name, anywhere on PATH.
func (p *planner) commandIsFree(name string) bool {
	return !p.suite.MayHaveCommand(name)
}

// staysInPlace reports whether every file of use is still found at the vendor's path.
func (d *draft) staysInPlace() bool {
	linked := map[string]bool{}
	for _, file := range d.added {
		linked[file.Path] = true
	}
	return d.frozen || !slices.ContainsFunc(d.placed, func(file *placedFile) bool {
		return file.plan.Path != file.folded && file.Kind != deb.Directory && !linked[file.folded] &&
			systemDirOf(file.folded) == "" && !recipes.MatchesFile(file.folded, docDir, "/usr/share/man")
	})
}
