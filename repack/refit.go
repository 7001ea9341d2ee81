package repack

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
)

// Refit fits a plan to another compile of its package, which is the inventory's only one. That may be for another
// architecture, and may have gained and lost files. leftOut is true of those that the plan did without on purpose.
// Debian's indexes are not at hand, so a new file is taken only if it cannot meet one of Debian's.
func (inv *Inventory) Refit(plan PackagePlan, prefix string, leftOut func(vendorPath string) bool) (PackagePlan, error) {
	vendor := inv.packages[0]
	architecture := vendor.control.Get("Architecture")
	if architecture == "all" {
		architecture = plan.Architecture
	}
	before, after := fspath.Triplet(plan.Architecture), fspath.Triplet(architecture)
	if before != "" && after == "" {
		return plan, fmt.Errorf("the architecture %s is not supported", architecture)
	}
	dirs := prefixDirs{prefix, cmp.Or(after, architecture)}
	compiled := map[string]*vendorFile{}
	for _, file := range vendor.files {
		compiled[file.Path] = file
	}
	var files []FilePlan
	planned, lost := map[string]bool{}, map[string]bool{}
	for _, file := range plan.Files {
		file = file.replacing(before, after)
		if file.From != "" && compiled[file.From] == nil {
			lost[file.Path] = true
			continue
		}
		if file.From != "" && compiled[file.From].content.elf != nil && before != after {
			file.padEdits()
		}
		files, planned[file.From] = append(files, file), true
	}
	files = slices.DeleteFunc(files, func(file FilePlan) bool { return file.From == "" && lost[fspath.LinkTarget(file.Path, file.Link)] })
	for _, file := range vendor.files {
		if file.Kind == deb.Directory || planned[file.Path] || leftOut(strings.ReplaceAll(file.Path, after, before)) || dropReason(&draft{}, file, prefix) != "" {
			continue
		}
		added := FilePlan{Path: dirs.safePlace(file.folded, vendor.name, plan.Name), From: file.Path}
		if added.Path == "" {
			return plan, fmt.Errorf("%s now has %s, which could clash with a file of Debian's; install it below /usr/share or /usr/lib, or give the changed source to `mofedeb build`", vendor.name, file.Path)
		}
		if elf := file.content.elf; elf != nil && len(elf.Needed) > 0 {
			added.RunPath = []string{prefix + "/lib"}
		}
		if file.Kind == deb.Symlink {
			added.Link = dirs.safePlace(fspath.LinkTarget(file.folded, file.Link), vendor.name, plan.Name)
		}
		files = append(files, added)
	}
	slices.SortFunc(files, func(a, b FilePlan) int { return cmp.Compare(a.Path, b.Path) })
	plan.Files, plan.Architecture, plan.Vendor = files, architecture, &Vendor{Name: vendor.name, Version: vendor.version}
	return plan, nil
}

// safePlace is where a file goes whatever Debian ships, or "" if that depends on Debian.
func (dirs prefixDirs) safePlace(name, vendorName, ourName string) string {
	shared, private := dirs.sharedDirOf(name)
	switch own := path.Join(docDir, vendorName); {
	case fspath.Within(name, own):
		return path.Join(docDir, ourName, name[len(own):])
	case slices.ContainsFunc([]string{debugDir + "/.build-id", "/usr/src", "/usr/mpi", "/opt"}, func(dir string) bool { return fspath.Within(name, dir) }):
		return name
	case shared == "" || systemDirOf(name) != "" || isHook(name):
		return ""
	}
	return private + name[len(shared):]
}

// replacing returns the plan with one triplet in place of another.
func (f FilePlan) replacing(old, triplet string) FilePlan {
	replace := strings.NewReplacer(old, triplet).Replace
	f.Path, f.From, f.Link, f.Prologue.Text, f.RunPath = replace(f.Path), replace(f.From), replace(f.Link), replace(f.Prologue.Text), mapped(f.RunPath, replace)
	f.Edits = mapped(f.Edits, func(edit Edit) Edit { return Edit{replace(edit.Old), replace(edit.New), edit.Required} })
	return f
}

// padEdits gives each new string of an ELF file the length of the old one. The writer refuses one that does not fit.
func (f FilePlan) padEdits() {
	for i, edit := range f.Edits {
		if replacement, fits := padded(edit.Old, regexp.MustCompile(`//+`).ReplaceAllString(edit.New, "/")); fits {
			f.Edits[i].New = replacement
		}
	}
}
