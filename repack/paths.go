package repack

import (
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

const (
	docDir    = "/usr/share/doc"
	debugDir  = "/usr/lib/debug"
	configDir = "/etc/mofed"
)

// placer decides where each of the vendor's files goes (rule 3).
type placer struct {
	drafts  *draftSet
	suite   *resolver.Suite
	dirs    prefixDirs
	allowed closedList
}

// placeFiles gives every file its new path, and returns the record of what moved.
func (p placer) placeFiles() *layout {
	moves := newLayout(p.suite, p.dirs)
	links := p.vendorLinks()
	for _, d := range p.drafts.kept() {
		parents := map[string]bool{}
		for _, file := range d.vendor.files {
			parents[path.Dir(file.Path)] = true
		}
		for _, file := range d.vendor.files {
			if file.Kind != deb.Directory && p.dirs.mustBeDirectory(file.folded) {
				d.withhold(file.Path, "where a directory must be")
				continue
			}
			if d.frozen {
				d.placed = append(d.placed, &placedFile{vendorFile: file, owner: d, plan: FilePlan{Path: file.Path, From: file.Path, Conffile: file.conffile}})
				continue
			}
			file, link := followLinks(d, file, links)
			// Ordinary directories follow from the files in them.
			if file.Kind == deb.Directory && (p.existsOnEveryNode(file.folded) || parents[file.Path] && file.Mode == 0o755 && file.UID+file.GID == 0) {
				continue
			}
			if reason := dropReason(d, file, p.dirs.prefix); reason != "" {
				d.note(DroppedFile, file.Path, "%s", reason)
				continue
			}
			placed := &placedFile{vendorFile: file, owner: d, plan: FilePlan{From: file.Path}}
			var from, to string
			placed.plan.Path, from, to = p.destination(d, file.folded)
			if file.Kind == deb.Directory && !p.suite.Coverage().Contents && slices.ContainsFunc(d.recipes, keeps(file.folded)) {
				placed.plan.Path, from, to = file.folded, "", "" // Packages share a directory, so it needs no list of Debian's files.
			}
			placed.plan.Conffile = file.content.Kind == deb.Regular && fspath.Within(placed.plan.Path, "/etc")
			d.placed = append(d.placed, placed)
			moves.record(placed, from, to)
			if link.owner != nil {
				moves.keepLinkedPath(placed, link)
			} else if p.losesEffect(placed) {
				d.note(ConfinedFile, file.Path, "moved to %s", placed.plan.Path)
			}
		}
	}
	return moves
}

func keeps(dir string) func(recipes.Recipe) bool {
	return func(r recipes.Recipe) bool { return slices.Contains(r.Keep, dir) }
}

// losesEffect reports whether a file moved out of a directory that the system itself may read, such as /etc/cron.d.
func (p placer) losesEffect(file *placedFile) bool {
	shared, _ := p.dirs.sharedDirOf(file.folded)
	hidden := fspath.Within(file.plan.Path, p.dirs.prefix) || fspath.Within(file.plan.Path, configDir)
	return hidden && file.plan.Path != file.folded && !file.owner.recipes.Places(file.plan.Path) && (shared == "" || isHook(file.folded))
}

func (p placer) existsOnEveryNode(name string) bool {
	shared, _ := p.dirs.sharedDirOf(name)
	return p.dirs.mustBeDirectory(name) || path.Dir(name) == "/" || (shared == "" && p.suite.IsDirectory(name))
}

func dropReason(d *draft, file *vendorFile, prefix string) string {
	name := file.folded
	if recipe, found := d.recipes.Last(func(r recipes.Recipe) bool { return recipes.MatchesFile(name, r.Drop...) }); found {
		return recipe.Reason
	}
	switch {
	case recipes.MatchesFile(name, "/etc/ld.so.conf.d", "/etc/ld.so.conf", "/etc/ld.so.preload", "/etc/profile.d"):
		return "It would change which libraries or commands Debian's programs use."
	case recipes.MatchesFile(name, "/etc/systemd/system/*.wants", "/etc/systemd/system/*.requires", unitDir+"/*.wants", unitDir+"/*.requires", "/etc/rc?.d"):
		return "It would enable a service."
	case recipes.MatchesFile(name, "/usr/share/lintian", "/usr/share/bug", "/usr/share/doc-base", "/usr/share/python3/runtime.d", "/usr/share/info/dir", "/etc/init"):
		return "It serves only the vendor's packaging."
	case ForArchive(prefix) && path.Ext(name) == ".la":
		return "Debian's policy does without libtool's files."
	case path.Dir(name) == docDir && file.Kind == deb.Symlink:
		return "Each package has a documentation directory of its own."
	case strings.Contains(path.Base(name), "uninstall") && file.content.Mode&0o111 != 0 && file.Kind != deb.Directory && !fspath.Within(name, "/usr/src"):
		return "The vendor's uninstallers remove Debian's packages too."
	}
	return ""
}

// destination returns a file's new path. If that is part of a tree that moves
// as a whole, it also returns the tree's old and new name.
func (p placer) destination(d *draft, name string) (newName, from, to string) {
	moved := func(from, to string) (string, string, string) { return to + name[len(from):], from, to }
	for _, recipe := range slices.Backward(d.recipes) {
		for _, move := range recipe.Move {
			if fspath.Within(name, move.From) {
				return moved(move.From, move.To)
			}
		}
		if recipes.MatchesFile(name, recipe.Keep...) && !p.debianShips(d, name) && p.allowed.mayWrite(d, name) {
			return name, "", ""
		}
	}
	shared, private := p.dirs.sharedDirOf(name)
	switch top, system := childOf(name, shared), p.systemDestination(d, name); {
	case fspath.Within(name, docDir):
		if own := path.Join(docDir, d.vendor.name); fspath.Within(name, own) {
			return moved(own, path.Join(docDir, d.name))
		}
		return path.Join(docDir, d.name, name[len(docDir):]), "", ""
	case fspath.Within(name, debugDir):
		return p.debugDestination(d, name), "", ""
	case system != "":
		return system, "", ""
	case fspath.Within(name, p.dirs.prefix) || fspath.Within(name, configDir):
	case shared != "" && isHook(name):
		return private + name[len(shared):], "", "" // the directory itself stays the system's
	case shared != "":
		return moved(top, private+top[len(shared):])
	case fspath.Within(name, "/etc"):
		// Any directory of Debian's may be one whose files take effect, such as cron.d.
		if p.debianShips(d, name) || p.suite.IsDirectory(childOf(name, "/etc")) || !p.allowed.mayWrite(d, name) {
			return configDir + name[len("/etc"):], "", ""
		}
	case !p.allowed.mayWrite(d, name):
		return p.dirs.prefix + name, "", ""
	}
	return name, "", ""
}

// debianShips reports whether Debian ships a path. Without Debian's file lists it
// assumes so wherever Debian has a package of the vendor's name.
func (p placer) debianShips(d *draft, name string) bool {
	return len(p.suite.Owners(name)) > 0 || (!p.suite.Coverage().Contents && p.suite.InDebian(d.vendor.name))
}

// debugDestination keeps detached symbols where a debugger looks: under the
// build ID, or under the path of the file that they belong to.
func (p placer) debugDestination(d *draft, name string) string {
	if subject := fspath.Fold(name[len(debugDir):]); subject != "" && !strings.HasPrefix(subject, "/.") && !fspath.Within(subject, debugDir) {
		moved, _, _ := p.destination(d, subject)
		name = debugDir + moved
	}
	if len(p.suite.Owners(name)) > 0 || (!p.suite.Coverage().Contents && fspath.Within(name, debugDir+"/.dwz")) {
		return p.dirs.prefix + "/lib/debug" + name[len(debugDir):]
	}
	return name
}
