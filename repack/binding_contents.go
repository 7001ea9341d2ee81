package repack

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

// contentRewriter makes links, scripts, build metadata and compiled-in paths follow the files that moved (rule 4).
type contentRewriter struct {
	drafts  *draftSet
	suite   *resolver.Suite
	dirs    prefixDirs
	allowed closedList
	// moves also collects the links that must stay at old paths.
	moves     *layout
	libraries libraryIndex
	release   string
}

func (c contentRewriter) rewriteAll() error {
	for _, d := range c.drafts.kept() {
		if err := c.rewrite(d); err != nil {
			return fmt.Errorf("%s: %w", d.vendor.name, err)
		}
	}
	return nil
}

func (c contentRewriter) rewrite(d *draft) error {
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
	modules := modulesOf(c.drafts.withDependencies(d))
	for _, file := range d.placed {
		if file.Kind == deb.Symlink {
			c.moves.relink(file)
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
			err = c.editConstants(file, own)
		} else if !fspath.Within(file.folded, "/usr/src") {
			err = c.editLines(file, own, modules)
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

func (c contentRewriter) editConstants(file *placedFile, patches []recipes.Patch) error {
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
		from, to := c.moves.locate(folded)
		covered := slices.ContainsFunc(file.plan.Edits, func(edit Edit) bool { return fspath.Within(name, edit.Old) })
		if from != to && !covered && !file.owner.ignoresPath(folded) && !isUnusedAtRunTime(folded) {
			c.redirect(file, from[len(folded)-len(name):], to)
		}
	}
	return nil
}

// redirect keeps a compiled-in path working. It asks for links at the old path
// if Debian has nothing there, and otherwise patches the path.
func (c contentRewriter) redirect(file *placedFile, from, to string) {
	old := fspath.Fold(from)
	if c.mayLinkAt(file.owner, old) {
		c.moves.link(old, old)
		return
	}
	replacement, fits := padded(from, to)
	if rest, shared := strings.CutPrefix(from, "/usr/share/"); shared && !fits {
		// Patch in an alias that is no longer than /usr/share, and put links there.
		alias := configDir + "/" + rest
		if len(c.dirs.prefix) <= len(configDir) {
			alias = c.dirs.prefix + "/" + rest
		}
		c.moves.link(old, alias)
		replacement, fits = padded(from, alias)
	}
	if fits {
		file.plan.Edits = append(file.plan.Edits, Edit{Old: from, New: replacement})
		return
	}
	file.owner.note(UnpatchablePath, file.plan.Path, "it names %s, which is too short to become %s", from, to)
}

// mayLinkAt reports whether a file or directory that moved may keep links at its old path.
func (c contentRewriter) mayLinkAt(d *draft, old string) bool {
	free := c.suite.Coverage().Contents && len(c.suite.Owners(old)) == 0 && !c.suite.IsDirectory(old) && systemDirOf(old) == ""
	if isCommand(old) {
		free = !c.suite.MayHaveCommand(path.Base(old))
	}
	// A link among Debian's libraries would put the vendor's in the loader's path.
	return free && c.allowed.mayWrite(d, old) && (c.moves.directories[old] || !slices.Contains(fspath.LoaderDirs(c.suite.Architecture()), path.Dir(old)))
}

func (d *draft) ignoresPath(name string) bool {
	_, ignored := d.recipes.Last(func(r recipes.Recipe) bool { return recipes.MatchesFile(name, r.IgnorePaths...) })
	return ignored
}
