package repack

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/fspath"
	"mofedeb/recipes"
)

// editLines makes a script, a unit or any other text follow the files that moved.
func (p *planner) editLines(file *placedFile, patches []recipes.Patch, modules moduleDirs) error {
	original := file.content.lines
	lines := slices.Clone(original)
	for _, patch := range patches {
		if !patch.Optional && !slices.ContainsFunc(original, func(line string) bool { return strings.Contains(line, patch.From) }) {
			return missingString(patch.From)
		}
		for i, line := range lines {
			lines[i] = strings.ReplaceAll(line, patch.From, patch.To)
		}
	}
	if isBuildMetadata(file.folded) {
		lines = mapped(lines, func(line string) string { return p.editBuildLine(file, line) })
	} else {
		p.nameRelease(file, lines)
		p.followVariables(lines)
		p.linkAssembledPaths(file, lines)
		lines = mapped(lines, p.editLine)
		p.followUnits(file, lines)
		file.plan.Prologue = p.prologueOf(file, modules)
	}
	seen := map[string]bool{}
	for i, line := range original {
		if lines[i] != line && !seen[line] {
			file.plan.Edits = append(file.plan.Edits, Edit{Old: line, New: lines[i]})
			seen[line] = true
		}
	}
	return nil
}

func (p *planner) editLine(line string) string {
	if strings.Contains(line, "/") {
		line = p.withCommandPath(replacePaths(line, p.relocated))
	}
	if strings.Contains(line, ".so") {
		line = p.libraries.withLibraryPaths(line)
	}
	return line
}

// linkAssembledPaths keeps directories where a script will look that puts their paths together as it runs.
func (p *planner) linkAssembledPaths(file *placedFile, lines []string) {
	for _, tree := range p.assembledTrees(file, lines) {
		if p.mayLinkAt(file.owner, tree) && !file.owner.ignoresPath(tree) {
			p.layout.link(tree, tree)
		}
		// From a script's new place, ../lib64 and ../lib/TRIPLET lead into the prefix.
		beside := p.Prefix + strings.TrimPrefix(strings.TrimPrefix(tree, "/usr"), "/local")
		if fspath.Within(tree, "/usr") && beside != p.layout.trees[tree] && slices.ContainsFunc(lines, looksBesideItself.MatchString) {
			p.layout.link(tree, beside)
		}
	}
}

// A path starts a word, or follows a compiler flag or a shell's ":-". One that
// follows a variable, as in ${root}/usr/lib, is not absolute.
var absolutePath = regexp.MustCompile(`(^|[^\w./})$+@*~-]|-[LI]|[:=]-)(/(?:usr|etc|lib|lib64|bin|sbin)(?:/[\w.+@-]+)*)([\w.+@-]*)`)

func replacePaths(line string, relocate func(string) string) string {
	return absolutePath.ReplaceAllStringFunc(line, func(match string) string {
		parts := absolutePath.FindStringSubmatch(match)
		if parts[3] != "" || path.Clean(parts[2]) != parts[2] {
			return match
		}
		return parts[1] + relocate(parts[2])
	})
}

// editBuildLine rewrites a line of a pkg-config, libtool or CMake file.
func (p *planner) editBuildLine(file *placedFile, line string) string {
	moved := file.plan.Path != file.folded
	line = replacePaths(line, func(name string) string {
		if !moved {
			return p.relocated(name)
		}
		return cmp.Or(p.relocatedPrefix(name), p.relocated(name))
	})
	if moved {
		line = strings.NewReplacer("}/lib/"+p.triplet, "}/lib", "}/lib64", "}/lib").Replace(line)
	}
	// Without this flag, what a user links would run on Debian's library of the same name.
	if path.Ext(file.folded) == ".pc" && strings.HasPrefix(line, "Libs:") && strings.Contains(line, "-l") && !strings.Contains(line, "-rpath") {
		dir := p.Prefix + "/lib"
		if flag := libraryFlag.FindStringSubmatch(line); flag != nil {
			dir = flag[1]
		}
		line = strings.TrimRight(line, " \r") + " -Wl,-rpath," + dir
	}
	return line
}

var libraryFlag = regexp.MustCompile(`\s-L(\S+)`)
