package repack

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/recipes"
)

// rewriteContents makes links, scripts, build metadata and compiled-in paths follow the files that moved.
func (p *planner) rewriteContents(d *draft) error {
	if d.frozen {
		return nil
	}
	var patches []recipes.Patch
	for _, recipe := range d.recipes {
		patches = append(patches, recipe.Patch...)
		for _, file := range recipe.Add {
			d.addFile(file)
		}
	}
	used := map[recipes.Patch]bool{}
	modules := modulesOf(p.withDependencies(d))
	for _, file := range d.placed {
		if file.Kind == deb.Symlink {
			p.relink(file)
		}
		if file.content.Kind != deb.Regular {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(patches), func(patch recipes.Patch) bool { return !recipes.MatchesFile(file.folded, patch.File) })
		for _, patch := range own {
			used[patch] = true
		}
		var err error
		if file.content.elf != nil {
			err = p.editConstants(file, own)
		} else if !fspath.Within(file.folded, "/usr/src") {
			err = p.editLines(file, own, modules)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	for _, patch := range patches {
		if !used[patch] {
			d.note(SkippedPatch, patch.File, "no such file, so %s was not patched", patch.From)
		}
	}
	return nil
}

// addFile adds a generated file, in place of any of the vendor's at that path.
func (d *draft) addFile(file recipes.File) {
	added := FilePlan{Path: file.Path, Link: file.Link, Content: []byte(file.Content), Conffile: file.Link == "" && fspath.Within(file.Path, "/etc")}
	if file.Executable {
		added.Mode = 0o755
	}
	d.placed = slices.DeleteFunc(d.placed, func(placed *placedFile) bool { return placed.plan.Path == file.Path })
	d.added = append(slices.DeleteFunc(d.added, func(earlier FilePlan) bool { return earlier.Path == file.Path }), added)
}

func (p *planner) editConstants(file *placedFile, patches []recipes.Patch) error {
	for _, patch := range patches {
		replacement, fits := padded(patch.From, patch.To)
		if !fits && !patch.Optional {
			return fmt.Errorf("%s is longer than the compiled-in %s; choose a shorter --prefix, or change the recipe", patch.To, patch.From)
		}
		if fits {
			file.plan.Edits = append(file.plan.Edits, Edit{patch.From, replacement, !patch.Optional})
		}
	}
	for _, name := range file.content.compiledPaths {
		folded := fspath.Fold(name)
		from, to := p.locate(folded)
		covered := slices.ContainsFunc(file.plan.Edits, func(edit Edit) bool { return fspath.Within(name, edit.Old) })
		if from != to && !covered && !file.owner.ignoresPath(folded) && !isUnusedAtRunTime(folded) {
			p.redirect(file, from[len(folded)-len(name):], to)
		}
	}
	return nil
}

// redirect leads a program from a compiled-in path to the files' new place: by
// links at the old one where Debian has nothing there, and else by a patch.
func (p *planner) redirect(file *placedFile, from, to string) {
	old := fspath.Fold(from)
	if p.mayLinkAt(file.owner, old) {
		p.layout.link(old, old)
		return
	}
	replacement, fits := padded(from, to)
	if rest, shared := strings.CutPrefix(from, "/usr/share/"); shared && !fits {
		// Both of these are as short as /usr/share, and links lead on from there.
		alias := configDir + "/" + rest
		if len(p.Prefix) <= len(configDir) {
			alias = p.Prefix + "/" + rest
		}
		p.layout.link(old, alias)
		replacement, fits = padded(from, alias)
	}
	if fits {
		file.plan.Edits = append(file.plan.Edits, Edit{Old: from, New: replacement})
		return
	}
	file.owner.note(UnpatchablePath, file.plan.Path, "it names %s, which is too short to become %s", from, to)
}

// mayLinkAt reports whether a file or directory that moved may keep links at its old path.
func (p *planner) mayLinkAt(d *draft, old string) bool {
	free := !p.noContents && len(p.suite.Owners(old)) == 0 && !p.suite.IsDirectory(old) && systemDirOf(old) == ""
	if isCommand(old) {
		free = p.commandIsFree(path.Base(old))
	}
	// A link among Debian's libraries would put the vendor's in the loader's path.
	return free && p.mayWrite(d, old) && (p.layout.directories[old] || !slices.Contains(fspath.LoaderDirs(p.suite.Architecture()), path.Dir(old)))
}

func (d *draft) ignoresPath(name string) bool {
	_, ignored := d.recipes.Last(func(r recipes.Recipe) bool { return recipes.MatchesFile(name, r.IgnorePaths...) })
	return ignored
}
