package repack

import (
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/elfinfo"
	"mofedeb/recipes"
)

// libraryIndex knows the bundle's libraries.
type libraryIndex struct {
	byName    map[string][]*placedFile
	byOldPath map[string]*placedFile
	// public holds the new directories of those that the vendor put in the loader's path.
	public []string
}

// bindLibraries makes each ELF file load the vendor's libraries with no
// environment, and completes the dependencies from what it needs.
func (p *planner) bindLibraries() {
	index := libraryIndex{byName: map[string][]*placedFile{}, byOldPath: map[string]*placedFile{}, public: []string{p.Prefix + "/lib"}}
	for _, d := range p.kept() {
		for _, file := range d.placed {
			if name := path.Base(file.plan.Path); file.Kind != deb.Directory && strings.Contains(name, ".so") && !isUnusedAtRunTime(file.folded) {
				index.byName[name] = append(index.byName[name], file)
				index.byOldPath[file.folded] = file
			}
		}
		index.public = append(index.public, p.configuredLibraryDirs(d)...)
	}
	p.libraries = index
	for _, d := range p.kept() {
		for _, file := range d.placed {
			elf := file.content.elf
			if elf == nil {
				continue
			}
			if elf.Architecture != p.suite.Architecture() {
				d.external = append(d.external, elf.Needed...) // for a device or another machine
				continue
			}
			d.architecture = elf.Architecture
			if len(elf.Needed) > 0 {
				p.bind(file, index)
			}
		}
	}
	for _, d := range p.kept() {
		for _, file := range d.placed {
			if !d.frozen && len(file.bundledLibraries) > 0 {
				p.loadVendorsFirst(file)
			}
		}
	}
}

// follow returns the library that a link leads to, as far as that is in the bundle.
func (index libraryIndex) follow(file *placedFile) *placedFile {
	for range maxLinks {
		target := index.byOldPath[fspath.LinkTarget(file.folded, file.Link)]
		if file.Kind != deb.Symlink || target == nil {
			break
		}
		file = target
	}
	return file
}

// configuredLibraryDirs reads the package's ld.so.conf.d files, which are not shipped.
func (p *planner) configuredLibraryDirs(d *draft) (dirs []string) {
	for _, file := range d.vendor.files {
		if !fspath.Within(file.folded, "/etc/ld.so.conf.d") {
			continue
		}
		for _, line := range file.content.lines {
			if dir, _, _ := strings.Cut(strings.TrimSpace(line), "#"); isInstalledDir(strings.TrimSpace(dir)) && !strings.Contains(dir, ":") {
				dirs = append(dirs, p.relocatedDir(path.Clean(strings.TrimSpace(dir))))
			}
		}
	}
	return dirs
}

// relocatedDir is relocated for a directory that is searched, which may be a shared one.
func (p *planner) relocatedDir(dir string) string {
	if shared, private := p.sharedDirOf(fspath.Fold(dir)); shared == fspath.Fold(dir) {
		return private
	}
	return p.relocated(dir)
}

func (p *planner) bind(file *placedFile, index libraryIndex) {
	d, elf := file.owner, file.content.elf
	optional := file.isOptional()
	field := "Depends"
	if optional {
		field = "Suggests"
	}
	runPath := p.inheritedRunPath(file)
	for _, soname := range elf.Needed {
		library := p.findLibrary(file, soname, runPath, index)
		var missing string // a symbol version
		switch relation, newest := p.suite.SymbolDepends(soname, elf.Versions[soname]); {
		case library != nil:
			bound := boundLibrary{soname, path.Dir(library.plan.Path), index.follow(library)}
			file.bundledLibraries = append(file.bundledLibraries, bound)
			if facts := bound.file.content.elf; facts != nil {
				missing = elfinfo.MissingVersion(facts.Defines, elf.Versions[soname])
			}
			runPath = appendNew(runPath, bound.dir)
			if library.owner != d {
				d.wantName(field, library.owner.vendor.name)
			}
		case d.recipes.External(soname) && !p.suite.FurtherHasLibrary(soname):
			d.external = append(d.external, soname)
		case relation != "":
			parsed, _ := control.ParseRelations(relation) // made of names and versions from Debian's index
			d.debianLibraries[field] = append(d.debianLibraries[field], parsed...)
			file.debianLibraries = append(file.debianLibraries, soname)
			if newest != "" && !p.suite.Satisfies(relation) {
				missing = newest
			}
		case p.noContents:
			// Without Debian's file lists, only the vendor's own Depends can bring it.
			d.external = append(d.external, soname)
		case !optional:
			d.leaveOut(false, "%s needs %s, which neither the bundle nor Debian %s has", file.Path, soname, p.suite.Name())
		}
		if missing != "" && !optional {
			d.leaveOut(false, "%s needs the symbol version %s, which its %s on %s lacks", file.Path, missing, soname, p.suite.Name())
		}
		if optional && (library == nil || library.owner != d || missing != "") {
			d.external = append(d.external, soname)
		}
	}
	// The prefix also serves what a library opens for the file.
	if len(file.bundledLibraries) > 0 || file.plan.Path != file.folded {
		runPath = appendNew(runPath, p.Prefix+"/lib")
	}
	// dlopen searches its caller's RUNPATH, which takes the place of the vendor's ld.so.conf.d files.
	if elf.OpensLibraries {
		for _, dir := range index.public {
			runPath = appendNew(runPath, dir)
		}
	}
	original := mapped(elf.SearchPath(), func(dir string) string { return fspath.ExpandOrigin(dir, file.plan.Path) })
	if !d.frozen && !slices.Equal(runPath, original) {
		file.plan.RunPath = runPath
		if len(runPath) == 0 {
			file.plan.RunPath = []string{p.Prefix + "/lib"}
		}
	}
}

// inheritedRunPath is the vendor's own, relocated, without the directories of the vendor's build machine:
// anyone could create those in /tmp or /home, and have root load a library from there.
func (p *planner) inheritedRunPath(file *placedFile) (dirs []string) {
	for _, element := range file.content.elf.SearchPath() {
		dir := fspath.ExpandOrigin(element, file.folded)
		if file.owner.frozen {
			dirs = appendNew(dirs, dir)
		} else if isInstalledDir(dir) {
			dirs = appendNew(dirs, p.relocatedDir(dir))
		}
	}
	return dirs
}

func isInstalledDir(dir string) bool {
	return path.IsAbs(dir) && recipes.MatchesFile(fspath.Fold(path.Clean(dir)), "/usr", "/opt")
}

// findLibrary returns the bundle's file for a SONAME, or nil if it is not the bundle's to give.
func (p *planner) findLibrary(user *placedFile, soname string, runPath []string, index libraryIndex) *placedFile {
	candidates := index.byName[soname]
	// Where two packages have the library in one place, the user's own wins.
	candidates = slices.Concat(slices.DeleteFunc(slices.Clone(candidates), func(c *placedFile) bool { return c.owner != user.owner }), candidates)
	dirs := slices.Concat(runPath, fspath.LoaderDirs(p.suite.Architecture()))
	if !user.owner.frozen {
		dirs = slices.Concat(runPath, index.public, dirs, []string{path.Dir(user.plan.Path)})
	}
	for _, dir := range dirs {
		if i := slices.IndexFunc(candidates, func(c *placedFile) bool { return fspath.Fold(path.Dir(c.plan.Path)) == fspath.Fold(dir) }); i >= 0 {
			return candidates[i]
		}
	}
	if len(candidates) == 0 || user.owner.frozen {
		return nil
	}
	// A private library that the vendor finds through a wrapper or the environment.
	// Another package's private copy of one of Debian's is not meant for this file.
	if _, inDebian := p.suite.LibraryDepends(soname); !inDebian || candidates[0].owner == user.owner || user.owner.dependsOn(candidates[0].owner) {
		return candidates[0]
	}
	return nil
}

func (d *draft) dependsOn(other *draft) bool {
	return slices.ContainsFunc(slices.Concat(d.declared["Depends"], d.wanted["Depends"]), func(choices control.Alternatives) bool {
		return choices[0].Name == other.vendor.name
	})
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func mapped[T, U any](items []T, change func(T) U) []U {
	var changed []U
	for _, item := range items {
		changed = append(changed, change(item))
	}
	return changed
}
