package repack

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/fspath"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

// splitScripts moves each script that a recipe names, because it also works on Debian's kernel driver,
// into a package of its own. The script's old package depends on the new one.
func splitScripts(drafts *draftSet, suite *resolver.Suite) {
	for _, d := range drafts.kept() {
		for _, recipe := range d.recipes {
			for _, split := range recipe.Split {
				at := slices.IndexFunc(d.placed, func(file *placedFile) bool {
					return recipes.MatchesFile(file.folded, split.File) && file.interpreter() != ""
				})
				if at >= 0 && !d.frozen {
					splitScript(drafts, suite, d, at, split)
				}
			}
		}
	}
}

func splitScript(drafts *draftSet, suite *resolver.Suite, from *draft, at int, split recipes.Split) {
	script := from.placed[at]
	name := path.Base(script.folded)
	d := drafts.generate("mofed-"+packageNameOf(name), recipes.User, fmt.Sprintf(
		"NVIDIA's %s, for any kernel driver\nThis script is part of NVIDIA's %s.\nIt works on Debian's kernel driver too.", name, from.vendor.name))
	d.licence, d.splitFrom = from.licence, from.vendor
	d.addFile(recipes.File{Path: script.plan.Path, Content: editedText(script.content.lines, script.plan), Executable: true})
	from.placed = slices.Delete(from.placed, at, at+1)
	from.note(DroppedFile, script.Path, "%s ships it, so that a node on Debian's driver can have it.", d.name)
	from.added = slices.DeleteFunc(from.added, func(file FilePlan) bool {
		leadsThere := file.Link != "" && fspath.LinkTarget(file.Path, file.Link) == script.plan.Path
		if leadsThere {
			d.added = append(d.added, file)
		}
		return leadsThere
	})

	for _, needed := range split.Depends {
		if suite.Has(needed) {
			d.wantName("Depends", needed)
		}
	}
	// The vendor's package has the same file, and so does the first release's repack of it.
	earlier := control.Alternatives{{Name: from.name, Operator: "<<", Version: from.version.String()}}
	d.wanted["Breaks"], d.wanted["Replaces"] = control.Relations{earlier}, control.Relations{earlier}
	switch {
	case suite.InDebian(from.vendor.name):
	case from.staysInPlace(): // It provides the vendor's name, so a conflict would shut it out too.
		d.wantName("Replaces", from.vendor.name)
	default:
		d.wantName("Conflicts", from.vendor.name)
	}
	from.wantName("Depends", d.name)
}

// selectSplitScripts makes every metapackage depend on the split scripts. It runs after the relations
// are resolved, so that a metapackage that has lost all other members is still left out.
func selectSplitScripts(kept []*draft) {
	for _, d := range kept {
		for _, meta := range kept {
			if d.splitFrom != nil && meta.isMeta() {
				meta.addRelation("Depends", control.Alternatives{{Name: d.name, Operator: "=", Version: d.version.String()}})
			}
		}
	}
}

func packageNameOf(command string) string {
	return strings.ToLower(strings.NewReplacer("_", "-", "@", "-").Replace(command))
}
