package repack

import (
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
)

// If one package ships /a as a symbolic link and another ships /a/b, dpkg writes b
// wherever the link leads. Our packages never ship a file below another's link.

// maxLinks is the kernel's limit of symbolic links in one path.
const maxLinks = 40

// vendorLink is a symbolic link as the vendor ships it.
type vendorLink struct {
	*vendorFile
	owner *draft
}

func (p placer) vendorLinks() map[string]vendorLink {
	links := map[string]vendorLink{}
	for _, d := range p.drafts.kept() {
		for _, file := range d.vendor.files {
			if file.Kind == deb.Symlink && !p.dirs.mustBeDirectory(file.folded) && fspath.LinkTarget(file.Path, file.Link) != file.folded {
				links[file.folded] = vendorLink{file, d}
			}
		}
	}
	return links
}

// followLinks returns the file under the path at which dpkg would write it, and the first link that it followed.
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

// keepLinkedPath keeps a file that the vendor shipped below a link reachable through that link.
func (l *layout) keepLinkedPath(file *placedFile, link vendorLink) {
	if link.owner != file.owner {
		file.owner.wantName("Depends", link.owner.vendor.name)
	}
	old := fspath.Fold(file.Path)
	if dir, found := strings.CutSuffix(file.plan.Path, old[len(link.folded):]); found && file.plan.Path != file.folded {
		l.linkTargets[link.folded] = dir
	}
	if file.Kind != deb.Directory {
		l.files[old] = file.plan.Path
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

// refuseWritingThroughLinks handles the files that still lie below another package's link: frozen ones, and those below
// a link that we moved or added. It drops a link that only keeps an old path working, and otherwise leaves the package out.
func refuseWritingThroughLinks(drafts *draftSet) {
	linkers := map[string][]*draft{}
	for _, d := range drafts.kept() {
		for _, file := range d.described() {
			if file.Link != "" {
				linkers[file.Path] = append(linkers[file.Path], d)
			}
		}
	}
	for _, d := range drafts.kept() {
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
