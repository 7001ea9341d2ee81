package repack

import (
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
)

// dpkg follows a link that stands where a package has a directory, so what one
// package ships below another's link lands wherever that leads. Ours never do that.

// maxLinks is the kernel's limit of symbolic links in one path.
const maxLinks = 40

// vendorLink is a symbolic link as the vendor ships it.
type vendorLink struct {
	*vendorFile
	owner *draft
}

func (p *planner) vendorLinks() map[string]vendorLink {
	links := map[string]vendorLink{}
	for _, d := range p.kept() {
		for _, file := range d.vendor.files {
			if file.Kind == deb.Symlink && !p.mustBeDirectory(file.folded) && fspath.LinkTarget(file.Path, file.Link) != file.folded {
				links[file.folded] = vendorLink{file, d}
			}
		}
	}
	return links
}

// followLinks returns a file under the path at which the vendor's would really land, and the first link on the way.
func followLinks(d *draft, file *vendorFile, links map[string]vendorLink) (_ *vendorFile, first vendorLink) {
	name := file.folded
	for range maxLinks {
		dir := name
		if file.Kind != deb.Directory {
			dir = path.Dir(name)
		}
		for dir != "/" && (links[dir].owner == nil || links[dir].owner.excludes(d)) {
			dir = path.Dir(dir)
		}
		if dir == "/" {
			break
		}
		if first.owner == nil {
			first = links[dir]
		}
		name = fspath.Fold(path.Join(fspath.LinkTarget(dir, links[dir].Link), name[len(dir):]))
	}
	if first.owner == nil {
		return file, first
	}
	landed := *file
	landed.folded = name
	return &landed, first
}

// keepLinkedPath makes a file that was shipped below a link still be found through it.
func (p *planner) keepLinkedPath(file *placedFile, link vendorLink) {
	if link.owner != file.owner {
		file.owner.wantName("Depends", link.owner.vendor.name)
	}
	old := fspath.Fold(file.Path)
	if dir, found := strings.CutSuffix(file.plan.Path, old[len(link.folded):]); found && file.plan.Path != file.folded {
		p.layout.linkTargets[link.folded] = dir
	}
	if file.Kind != deb.Directory {
		p.layout.files[old] = file.plan.Path
	}
	file.owner.note(ConfinedFile, file.Path, "moved to %s, since %s makes %s a link", path.Dir(file.plan.Path), link.owner.vendor.name, link.Path)
}

// excludes reports whether the vendor says that two packages cannot be unpacked together.
func (d *draft) excludes(other *draft) bool {
	conflicts := func(a, b *draft) bool {
		return slices.ContainsFunc(a.declared["Conflicts"], func(choices control.Alternatives) bool { return b.meets(choices[0]) })
	}
	return d != other && (conflicts(d, other) || conflicts(other, d))
}

// addsLink reports whether a path is a link that only keeps an old path working.
func (d *draft) addsLink(name string) bool {
	return !d.recipes.Places(name) && slices.ContainsFunc(d.added, func(file FilePlan) bool { return file.Path == name && file.Link != "" })
}

// refuseWritingThroughLinks settles what followLinks could not: frozen files, and links that our own moves and additions put in the way.
func (p *planner) refuseWritingThroughLinks() {
	linkers := map[string][]*draft{}
	for _, d := range p.kept() {
		for _, file := range d.described() {
			if file.Link != "" {
				linkers[file.Path] = append(linkers[file.Path], d)
			}
		}
	}
	for _, d := range p.kept() {
		for _, file := range d.described() {
			dir := file.Path
			if !file.Dir {
				dir = path.Dir(dir)
			}
			for ; dir != "/"; dir = path.Dir(dir) {
				for _, linker := range linkers[dir] {
					switch {
					case linker == d || linker.excludes(d):
					case d.addsLink(file.Path):
						d.withhold(file.Path, "below a link of "+linker.name)
					case linker.addsLink(dir):
						linker.withhold(dir, "where "+d.name+" has a directory")
						linkers[dir] = slices.DeleteFunc(slices.Clone(linkers[dir]), func(other *draft) bool { return other == linker })
					default:
						d.leaveOut(false, "it ships %s, but %s makes %s a link", file.Path, linker.name, dir)
					}
				}
			}
		}
	}
}
