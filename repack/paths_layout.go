package repack

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

// layout records where each of the vendor's paths has moved, across all packages of the bundle.
type layout struct {
	suite *resolver.Suite
	dirs  prefixDirs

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

func newLayout(suite *resolver.Suite, dirs prefixDirs) *layout {
	return &layout{
		suite: suite, dirs: dirs, files: map[string]string{}, trees: map[string]string{}, directories: map[string]bool{},
		units: map[string]string{}, linkedAt: map[string][]string{}, linkTargets: map[string]string{},
	}
}

func (l *layout) link(old, place string) { l.linkedAt[old] = appendNew(l.linkedAt[old], place) }

func (l *layout) record(file *placedFile, treeFrom, treeTo string) {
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
func (l *layout) locate(name string) (from, to string) {
	if moved, found := l.files[name]; found {
		return name, moved
	}
	// An unknown name below a moved directory is a plug-in or data file, unless it is Debian's.
	if len(l.suite.Owners(name)) > 0 && !l.directories[name] {
		return name, name
	}
	for dir := name; dir != "/" && dir != "."; dir = path.Dir(dir) {
		if !l.directories[dir] {
			continue
		}
		if isSearchedByManyPrograms(dir) || (dir != name && dir != path.Dir(name) && l.suite.IsDirectory(dir)) {
			break
		}
		for top := dir; top != "/"; top = path.Dir(top) {
			if moved, found := l.trees[top]; found {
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
func (l *layout) relocated(name string) string {
	folded := fspath.Fold(name)
	if from, to := l.locate(folded); from != to {
		return to + folded[len(from):]
	}
	return name
}

// relink points a symbolic link at its target's new place.
func (l *layout) relink(file *placedFile) {
	target := fspath.LinkTarget(file.Path, file.Link)
	moved := cmp.Or(l.linkTargets[file.folded], l.relocated(target))
	if _, ours := l.files[target]; !ours && l.linkTargets[file.folded] == "" && !strings.Contains(file.Link, "/") {
		return // the bundle lacks the target, and the link must not lead to Debian's file of that name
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
func (l *layout) keepOldPaths(drafts []*draft) {
	for _, d := range drafts {
		for _, file := range d.placed {
			if file.Kind == deb.Directory || d.frozen || file.plan.Path == file.folded {
				continue
			}
			var links []string
			if isCommand(file.folded) && !l.suite.MayHaveCommand(path.Base(file.folded)) {
				links = append(links, file.folded)
			}
			for old := file.folded; old != "/"; old = path.Dir(old) {
				for _, place := range l.linkedAt[old] {
					links = appendNew(links, place+file.folded[len(old):])
				}
			}
			for _, link := range links {
				d.added = append(d.added, FilePlan{Path: link, Link: linkText(link, file.plan.Path)})
			}
		}
	}
}

// relocatedDir is like relocated, but also maps a shared directory such as /usr/lib. It is for search paths.
func (l *layout) relocatedDir(dir string) string {
	if shared, private := l.dirs.sharedDirOf(fspath.Fold(dir)); shared == fspath.Fold(dir) {
		return private
	}
	return l.relocated(dir)
}
