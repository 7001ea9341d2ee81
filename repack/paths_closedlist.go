package repack

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/fspath"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

// closedList decides where a package may write: in the resolver's list of paths, and in the exceptions to it.
type closedList struct {
	drafts *draftSet
	suite  *resolver.Suite
	prefix string
}

func (d *draft) writer() resolver.Writer {
	return resolver.Writer{Name: d.name, Kernel: d.kind == recipes.Kernel}
}

// mayWrite reports whether a package may have a file or link at a path.
func (c closedList) mayWrite(d *draft, name string) bool {
	standing, _ := c.suite.Standing(d.writer(), resolver.File{Path: name})
	return standing == resolver.Listed || c.exception(d, fspath.Fold(name), standing) != ""
}

// exception returns the directory or file by which a path outside the list is allowed, or "".
// The prefix and a recipe may allow any path that overrides nothing of Debian's. A path that
// is merely not named after the package is also allowed if the vendor's programs need it there.
func (c closedList) exception(d *draft, name string, standing resolver.Standing) string {
	switch {
	case standing == resolver.Overrides:
		return ""
	case fspath.Within(name, c.prefix):
		return c.prefix
	case d.recipes.Places(name):
		return name
	case standing == resolver.Unnamed:
		return c.pinnedTree(name)
	}
	return ""
}

// pinnedTree returns the vendor's directory that holds a path, if an ELF file or a frozen package names that directory, and else "".
func (c closedList) pinnedTree(name string) string {
	if standing, _ := c.suite.Standing(resolver.Writer{}, resolver.File{Path: path.Dir(name)}); standing == resolver.Unnamed && path.Dir(name) != "/" {
		return c.pinnedTree(path.Dir(name))
	}
	for _, d := range c.drafts.kept() {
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

// confine checks every planned file against the list, whichever stage added it.
func (c closedList) confine() {
	for _, d := range c.drafts.kept() {
		c.confineFiles(d)
	}
	refuseWritingThroughLinks(c.drafts)
}

func (c closedList) confineFiles(d *draft) {
	c.dropAliases(d)
	for _, trespass := range c.suite.Trespasses(d.writer(), d.described()) {
		name := trespass.File.Path
		switch exception := c.exception(d, name, trespass.Standing); {
		case exception != "":
			d.exceptions = appendNew(d.exceptions, exception)
		case d.vendor == nil || len(c.suite.Owners(name)) > 0:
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

// withhold drops a file. A frozen package cannot be changed, so it is left out instead.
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

// dropAliases keeps "systemctl enable" from putting a link in /etc that takes the name of one of Debian's units.
func (c closedList) dropAliases(d *draft) {
	for _, file := range d.placed {
		for _, line := range file.content.lines {
			if !isUnit(file.folded) || !aliasSetting.MatchString(line) {
				continue
			}
			// An earlier edit has renamed the bundle's own units.
			edit := Edit{Old: line, New: line}
			at := slices.IndexFunc(file.plan.Edits, func(earlier Edit) bool { return earlier.Old == line })
			if at >= 0 {
				edit = file.plan.Edits[at]
			}
			aliases := strings.Fields(aliasSetting.ReplaceAllString(edit.New, ""))
			kept := slices.DeleteFunc(slices.Clone(aliases), func(alias string) bool { return !c.mayWrite(d, unitDir+"/"+alias) })
			switch {
			case len(kept) == len(aliases):
			case d.frozen:
				d.leaveOut(false, "it is frozen, and %s has %s, which would stand in for a unit of Debian's", file.Path, strings.TrimSpace(line))
			default:
				edit.New = "Alias=" + strings.Join(kept, " ")
				file.plan.Edits = append(slices.DeleteFunc(file.plan.Edits, func(earlier Edit) bool { return earlier.Old == line }), edit)
				d.note(ConfinedFile, file.Path, "%s became %s", strings.TrimSpace(line), edit.New)
			}
		}
	}
}

var aliasSetting = regexp.MustCompile(`^\s*Alias\s*=`)
