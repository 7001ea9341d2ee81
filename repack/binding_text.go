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
func (c contentRewriter) editLines(file *placedFile, patches []recipes.Patch, modules moduleDirs) error {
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
		lines = mapped(lines, func(line string) string { return c.editBuildLine(file, line) })
	} else {
		nameRelease(file, lines, c.release)
		followVariables(lines, c.moves)
		c.linkAssembledPaths(file, lines)
		lines = mapped(lines, c.editLine)
		unitEditor{drafts: c.drafts, suite: c.suite, renamed: c.moves.units}.edit(file, lines)
		file.plan.Prologue = prologueOf(file, c.dirs.commandPath(), modules)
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

func (c contentRewriter) editLine(line string) string {
	if strings.Contains(line, "/") {
		line = withCommandPath(replacePaths(line, c.moves.relocated), c.dirs.commandPath())
	}
	if strings.Contains(line, ".so") {
		line = c.libraries.withLibraryPaths(line)
	}
	return line
}

// linkAssembledPaths asks for links to the moved directories whose paths a script builds at run time, as in $top/share/NAME.
func (c contentRewriter) linkAssembledPaths(file *placedFile, lines []string) {
	for _, tree := range assembledTrees(file, lines, c.moves) {
		if c.mayLinkAt(file.owner, tree) && !file.owner.ignoresPath(tree) {
			c.moves.link(tree, tree)
		}
		// From a script's new place, ../lib64 and ../lib/TRIPLET lead into the prefix.
		beside := c.dirs.prefix + strings.TrimPrefix(strings.TrimPrefix(tree, "/usr"), "/local")
		if fspath.Within(tree, "/usr") && beside != c.moves.trees[tree] && slices.ContainsFunc(lines, looksBesideItself.MatchString) {
			c.moves.link(tree, beside)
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
func (c contentRewriter) editBuildLine(file *placedFile, line string) string {
	moved := file.plan.Path != file.folded
	line = replacePaths(line, func(name string) string {
		if !moved {
			return c.moves.relocated(name)
		}
		return cmp.Or(c.dirs.relocatedPrefix(name), c.moves.relocated(name))
	})
	if moved {
		line = strings.NewReplacer("}/lib/"+c.dirs.triplet, "}/lib", "}/lib64", "}/lib").Replace(line)
	}
	// Without this flag, what a user links would run on Debian's library of the same name.
	if path.Ext(file.folded) == ".pc" && strings.HasPrefix(line, "Libs:") && strings.Contains(line, "-l") && !strings.Contains(line, "-rpath") {
		dir := c.dirs.prefix + "/lib"
		if flag := libraryFlag.FindStringSubmatch(line); flag != nil {
			dir = flag[1]
		}
		line = strings.TrimRight(line, " \r") + " -Wl,-rpath," + dir
	}
	return line
}

var libraryFlag = regexp.MustCompile(`\s-L(\S+)`)

// openedLibrary matches where a script hands a library's bare name to the loader.
var openedLibrary = regexp.MustCompile(`(\b(?:CDLL|PyDLL|LoadLibrary|dlopen)\(\s*["']|\bLD_PRELOAD=["']?)([\w.+-]+\.so[\w.]*)`)

// withLibraryPaths gives the full path to each library of the vendor's that a script opens by name. An interpreter has no RUNPATH for them.
func (index libraryIndex) withLibraryPaths(line string) string {
	return openedLibrary.ReplaceAllStringFunc(line, func(match string) string {
		parts := openedLibrary.FindStringSubmatch(match)
		for _, dir := range index.public {
			name := path.Join(dir, parts[2])
			if isPlainPath(name) && slices.ContainsFunc(index.byName[parts[2]], func(file *placedFile) bool { return file.plan.Path == name }) {
				return parts[1] + name
			}
		}
		return match
	})
}
