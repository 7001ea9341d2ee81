package repack

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/fspath"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

func (d *draft) writer() resolver.Writer {
	return resolver.Writer{Name: d.name, Kernel: d.kind == recipes.Kernel}
}

// mayWrite reports whether a package may have a file or link at a path.
func (p *planner) mayWrite(d *draft, name string) bool {
	standing, _ := p.suite.Standing(d.writer(), resolver.File{Path: name})
	return standing == resolver.Listed || p.exception(d, fspath.Fold(name), standing) != ""
}

// exception returns the tree or file that excuses a path outside the closed list, or "".
// The user may choose any path that overrides nothing of Debian's. A name that
// is only not the package's own is also excused if its programs cannot do without.
func (p *planner) exception(d *draft, name string, standing resolver.Standing) string {
	switch {
	case standing == resolver.Overrides:
		return ""
	case fspath.Within(name, p.Prefix):
		return p.Prefix
	case d.recipes.Places(name):
		return name
	case standing == resolver.Unnamed:
		return p.pinnedTree(name)
	}
	return ""
}

// pinnedTree returns the vendor's tree that holds a path, if a file that cannot be edited at will names it.
func (p *planner) pinnedTree(name string) string {
	if standing, _ := p.suite.Standing(resolver.Writer{}, resolver.File{Path: path.Dir(name)}); standing == resolver.Unnamed && path.Dir(name) != "/" {
		return p.pinnedTree(path.Dir(name))
	}
	for _, d := range p.kept() {
		if d.vendor != nil && slices.ContainsFunc(d.vendor.files, func(file *vendorFile) bool {
			return slices.ContainsFunc(file.compiledPaths, func(compiled string) bool { return fspath.Within(compiled, name) }) ||
				d.frozen && slices.ContainsFunc(file.lines, func(line string) bool { return strings.Contains(line, name) })
		}) {
			return name
		}
	}
	return ""
}

// described lists a package's files as they will be written, without their ELF facts.
func (d *draft) described() []resolver.File {
	files := mapped(d.added, func(file FilePlan) resolver.File { return resolver.File{Path: file.Path, Link: file.Link} })
	for _, file := range d.placed {
		described := describe(file.Entry, nil)
		described.Path, described.Link = fspath.Fold(file.plan.Path), cmp.Or(file.plan.Link, described.Link)
		files = append(files, described)
	}
	return files
}

// confine holds every file to the closed list, whichever step put it there.
func (p *planner) confine() {
	for _, d := range p.kept() {
		p.confineFiles(d)
	}
	p.refuseWritingThroughLinks()
}

func (p *planner) confineFiles(d *draft) {
	p.dropAliases(d)
	for _, trespass := range p.suite.Trespasses(d.writer(), d.described()) {
		name := trespass.File.Path
		switch exception := p.exception(d, name, trespass.Standing); {
		case exception != "":
			d.exceptions = appendNew(d.exceptions, exception)
		case d.vendor == nil || len(p.suite.Owners(name)) > 0:
			// The proof fails on it, and names Debian's package.
		case d.frozen && trespass.Standing != resolver.Overrides:
			d.leaveOut(false, "it is frozen and ships %s, %s; a recipe's keep would allow that", name, trespass.Reason)
		case !d.frozen && d.recipes.Places(name):
			d.leaveOut(false, "a recipe gives it %s, %s", name, trespass.Reason)
		default:
			d.withhold(name, trespass.Reason)
		}
	}
}

// withhold drops a file, or if the package is frozen, the package.
func (d *draft) withhold(name, reason string) {
	if d.frozen {
		d.leaveOut(false, "it is frozen and ships %s, %s", name, reason)
		return
	}
	d.note(DroppedFile, name, "It is a file %s.", reason)
	d.note(ConfinedFile, name, "dropped")
	d.added = slices.DeleteFunc(d.added, func(file FilePlan) bool { return file.Path == name })
	d.placed = slices.DeleteFunc(d.placed, func(file *placedFile) bool { return file.plan.Path == name })
}
