package repack

import (
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/recipes"
)

const (
	docDir    = "/usr/share/doc"
	debugDir  = "/usr/lib/debug"
	configDir = "/etc/mofed"
)

// placeFiles decides where each of the vendor's files goes.
func (p *planner) placeFiles() {
	p.layout = newLayout()
	links := p.vendorLinks()
	for _, d := range p.kept() {
		parents := map[string]bool{}
		for _, file := range d.vendor.files {
			parents[path.Dir(file.Path)] = true
		}
		for _, file := range d.vendor.files {
			if file.Kind != deb.Directory && p.mustBeDirectory(file.folded) {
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
			if reason := dropReason(d, file); reason != "" {
				d.note(DroppedFile, file.Path, "%s", reason)
				continue
			}
			placed := &placedFile{vendorFile: file, owner: d, plan: FilePlan{From: file.Path}}
			var from, to string
			placed.plan.Path, from, to = p.destination(d, file.folded)
			placed.plan.Conffile = file.content.Kind == deb.Regular && fspath.Within(placed.plan.Path, "/etc")
			d.placed = append(d.placed, placed)
			p.layout.record(placed, from, to)
			if link.owner != nil {
				p.keepLinkedPath(placed, link)
			} else if p.losesEffect(placed) {
				d.note(ConfinedFile, file.Path, "moved to %s", placed.plan.Path)
			}
		}
	}
}

// losesEffect reports whether a file had to leave a place where the system, and not only the vendor's programs, may have read it.
func (p *planner) losesEffect(file *placedFile) bool {
	shared, _ := p.sharedDirOf(file.folded)
	hidden := fspath.Within(file.plan.Path, p.Prefix) || fspath.Within(file.plan.Path, configDir)
	return hidden && file.plan.Path != file.folded && !file.owner.recipes.Places(file.plan.Path) && (shared == "" || isHook(file.folded))
}

// mustBeDirectory names the directories that every package writes below, before and after the move.
func (p *planner) mustBeDirectory(name string) bool {
	if rest, found := strings.CutPrefix(name, p.Prefix+"/"); found {
		name = "/usr/" + rest
	}
	shared, _ := p.sharedDirOf(name)
	return name == shared || systemDirOf(name+"/file") == name ||
		slices.ContainsFunc([]string{p.Prefix, configDir, docDir}, func(dir string) bool { return fspath.Within(dir, name) })
}

func (p *planner) existsOnEveryNode(name string) bool {
	shared, _ := p.sharedDirOf(name)
	return p.mustBeDirectory(name) || path.Dir(name) == "/" || (shared == "" && p.suite.IsDirectory(name))
}

func dropReason(d *draft, file *vendorFile) string {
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
	case path.Dir(name) == docDir && file.Kind == deb.Symlink:
		return "Each package has a documentation directory of its own."
	case strings.Contains(path.Base(name), "uninstall") && file.content.Mode&0o111 != 0 && file.Kind != deb.Directory && !fspath.Within(name, "/usr/src"):
		return "The vendor's uninstallers remove Debian's packages too."
	}
	return ""
}

// destination returns a file's new path. If that is part of a tree that moves
// as a whole, it also returns the tree's old and new name.
func (p *planner) destination(d *draft, name string) (newName, from, to string) {
	moved := func(from, to string) (string, string, string) { return to + name[len(from):], from, to }
	for _, recipe := range slices.Backward(d.recipes) {
		for _, move := range recipe.Move {
			if fspath.Within(name, move.From) {
				return moved(move.From, move.To)
			}
		}
		if recipes.MatchesFile(name, recipe.Keep...) && !p.debianShips(d, name) && p.mayWrite(d, name) {
			return name, "", ""
		}
	}
	shared, private := p.sharedDirOf(name)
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
	case fspath.Within(name, p.Prefix) || fspath.Within(name, configDir):
	case shared != "" && isHook(name):
		return private + name[len(shared):], "", "" // the directory itself stays the system's
	case shared != "":
		return moved(top, private+top[len(shared):])
	case fspath.Within(name, "/etc"):
		// Any directory of Debian's may be one whose files take effect, such as cron.d.
		if p.debianShips(d, name) || p.suite.IsDirectory(childOf(name, "/etc")) || !p.mayWrite(d, name) {
			return configDir + name[len("/etc"):], "", ""
		}
	case !p.mayWrite(d, name):
		return p.Prefix + name, "", ""
	}
	return name, "", ""
}

// childOf returns the entry of dir that name is, or lies in.
func childOf(name, dir string) string {
	first, _, _ := strings.Cut(strings.TrimPrefix(name, dir+"/"), "/")
	return dir + "/" + first
}

// debianShips reports whether Debian ships a path. Without Debian's file lists it
// assumes so wherever Debian has a package of the vendor's name.
func (p *planner) debianShips(d *draft, name string) bool {
	return len(p.suite.Owners(name)) > 0 || (p.noContents && p.suite.Has(d.vendor.name))
}

// sharedDirOf returns which of Debian's shared directories holds name, and what stands for it under the prefix.
func (p *planner) sharedDirOf(name string) (shared, private string) {
	for _, root := range []string{"/usr/local", "/usr"} {
		if !fspath.Within(name, root) {
			continue
		}
		for _, pair := range [][2]string{
			{"/lib/" + p.triplet, "/lib"}, {"/lib", "/lib"}, {"/lib64", "/lib"}, {"/libexec", "/libexec"}, {"/bin", "/bin"}, {"/sbin", "/sbin"},
			{"/include/" + p.triplet, "/include"}, {"/include", "/include"}, {"/share", "/share"}, {"/man", "/share/man"},
		} {
			if fspath.Within(name[len(root):], pair[0]) {
				return root + pair[0], p.Prefix + pair[1]
			}
		}
	}
	return "", ""
}

// debugDestination keeps detached symbols where a debugger looks: under the
// build ID, or under the path of the file that they belong to.
func (p *planner) debugDestination(d *draft, name string) string {
	if subject := fspath.Fold(name[len(debugDir):]); subject != "" && !strings.HasPrefix(subject, "/.") && !fspath.Within(subject, debugDir) {
		moved, _, _ := p.destination(d, subject)
		name = debugDir + moved
	}
	if len(p.suite.Owners(name)) > 0 || (p.noContents && fspath.Within(name, debugDir+"/.dwz")) {
		return p.Prefix + "/lib/debug" + name[len(debugDir):]
	}
	return name
}
