package repack

import (
	"fmt"
	"path"
	"regexp"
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
	modulePaths := p.modulePaths(d)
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
			err = p.editLines(file, own, modulePaths)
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
		from, to := p.locate(name)
		covered := slices.ContainsFunc(file.plan.Edits, func(edit Edit) bool { return fspath.Within(name, edit.Old) })
		_, ignored := file.owner.recipes.Last(func(r recipes.Recipe) bool { return recipes.MatchesFile(name, r.IgnorePaths...) })
		if from != to && !covered && !ignored && !isUnusedAtRunTime(name) {
			p.redirect(file, from, to)
		}
	}
	return nil
}

// redirect leads a program from a compiled-in path to the files' new place: by
// links at the old one where Debian has nothing there, and else by a patch.
func (p *planner) redirect(file *placedFile, from, to string) {
	free := !p.noContents && len(p.suite.Owners(from)) == 0 && !p.suite.IsDirectory(from) && systemDirOf(from) == ""
	if isCommand(from) {
		free = p.commandIsFree(path.Base(from))
	}
	free = free && p.mayWrite(file.owner, from)
	// A link among Debian's libraries would put the vendor's in the loader's path.
	if free && (p.layout.directories[from] || !slices.Contains(fspath.LoaderDirs(p.suite.Architecture()), path.Dir(from))) {
		p.layout.linkedAt[from] = from
		return
	}
	replacement, fits := padded(from, to)
	if rest, shared := strings.CutPrefix(from, "/usr/share/"); shared && !fits {
		// Both of these are as short as /usr/share, and links lead on from there.
		alias := configDir + "/" + rest
		if len(p.Prefix) <= len(configDir) {
			alias = p.Prefix + "/" + rest
		}
		p.layout.linkedAt[from] = alias
		replacement, fits = padded(from, alias)
	}
	if fits {
		file.plan.Edits = append(file.plan.Edits, Edit{Old: from, New: replacement})
		return
	}
	file.owner.note(UnpatchablePath, file.plan.Path, "it names %s, which is too short to become %s", from, to)
}

func (p *planner) editLines(file *placedFile, patches []recipes.Patch, modulePaths map[string][]string) error {
	for _, patch := range patches {
		if !patch.Optional && !slices.ContainsFunc(file.content.lines, func(line string) bool { return strings.Contains(line, patch.From) }) {
			return missingString(patch.From)
		}
	}
	seen := map[string]bool{}
	for i, line := range file.content.lines {
		if seen[line] {
			continue
		}
		seen[line] = true
		edited := line
		for _, patch := range patches {
			edited = strings.ReplaceAll(edited, patch.From, patch.To)
		}
		if isBuildMetadata(file.folded) {
			edited = p.editBuildLine(file, edited)
		} else {
			edited = p.renameUnits(replacePaths(edited, p.relocated))
		}
		if i == 0 {
			edited = withModulePath(edited, modulePaths)
		}
		if edited != line {
			file.plan.Edits = append(file.plan.Edits, Edit{Old: line, New: edited})
		}
	}
	return nil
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
		switch {
		case !moved:
			return p.relocated(name)
		case name == "/usr" || name == "/usr/local":
			return p.Prefix
		}
		return p.relocatedDir(name)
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

var (
	libraryFlag = regexp.MustCompile(`\s-L(\S+)`)
	unitName    = regexp.MustCompile(`(/?[\w-]+)(@[^\s"']*?)?(\.(?:service|socket|timer|target|path))\b`)
)

// renameUnits follows the units that got another name, instances of templates included.
func (p *planner) renameUnits(line string) string {
	return unitName.ReplaceAllStringFunc(line, func(match string) string {
		parts := unitName.FindStringSubmatch(match)
		template := parts[2][:min(1, len(parts[2]))]
		if renamed, found := p.layout.units[parts[1]+template+parts[3]]; found {
			return strings.TrimSuffix(renamed, template+parts[3]) + parts[2] + parts[3]
		}
		return match
	})
}

var moduleDir = regexp.MustCompile(`^/usr/(?:share/(perl)5|lib/[^/]+/(perl)5/[^/]+|lib/(python)3[^/]*/(?:dist|site)-packages)/`)

// modulePaths returns, by language, the new directories of the modules in a package and those it depends on.
func (p *planner) modulePaths(d *draft) map[string][]string {
	dirs := map[string][]string{}
	for _, other := range p.kept() {
		if other != d && !d.dependsOn(other) {
			continue
		}
		for _, file := range other.placed {
			if parts := moduleDir.FindStringSubmatch(file.folded); parts != nil && file.plan.Path != file.folded {
				language := parts[1] + parts[2] + parts[3]
				dirs[language] = appendNew(dirs[language], strings.TrimSuffix(file.plan.Path, file.folded[len(parts[0])-1:]))
			}
		}
	}
	return dirs
}

// withModulePath lets a script's interpreter find the modules that moved. An added line
// could not do that: Python wants its encoding and __future__ lines first.
func withModulePath(line string, dirs map[string][]string) string {
	command, isScript := strings.CutPrefix(line, "#!")
	for _, language := range [][2]string{{"perl", "PERL5LIB"}, {"python", "PYTHONPATH"}} {
		if found := dirs[language[0]]; isScript && len(found) > 0 && strings.Contains(command, language[0]) {
			return "#!/usr/bin/env -S " + language[1] + "=" + strings.Join(found, ":") + " " + strings.TrimSpace(command)
		}
	}
	return line
}
