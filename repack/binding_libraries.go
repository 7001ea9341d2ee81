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
	"mofedeb/resolver"
)

// libraryIndex finds the bundle's shared libraries.
type libraryIndex struct {
	byName    map[string][]*placedFile
	byOldPath map[string]*placedFile
	// public holds the new directories of the libraries that the vendor put in the loader's path.
	public []string
}

func indexLibraries(drafts []*draft, moves *layout) libraryIndex {
	index := libraryIndex{byName: map[string][]*placedFile{}, byOldPath: map[string]*placedFile{}, public: []string{moves.dirs.prefix + "/lib"}}
	for _, d := range drafts {
		for _, file := range d.placed {
			if name := path.Base(file.plan.Path); file.Kind != deb.Directory && strings.Contains(name, ".so") && !isUnusedAtRunTime(file.folded) {
				index.byName[name] = append(index.byName[name], file)
				index.byOldPath[file.folded] = file
			}
		}
		index.public = append(index.public, configuredLibraryDirs(d, moves)...)
	}
	return index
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
func configuredLibraryDirs(d *draft, moves *layout) (dirs []string) {
	for _, file := range d.vendor.files {
		if !fspath.Within(file.folded, "/etc/ld.so.conf.d") {
			continue
		}
		for _, line := range file.content.lines {
			if dir, _, _ := strings.Cut(strings.TrimSpace(line), "#"); isInstalledDir(strings.TrimSpace(dir)) && !strings.Contains(dir, ":") {
				dirs = append(dirs, moves.relocatedDir(path.Clean(strings.TrimSpace(dir))))
			}
		}
	}
	return dirs
}

// libraryBinder makes each ELF file load the vendor's libraries with no environment
// variable set (rule 4), and adds dependencies on the libraries that the file needs.
type libraryBinder struct {
	suite  *resolver.Suite
	prefix string
	moves  *layout
	index  libraryIndex
}

func (b libraryBinder) bindAll(drafts *draftSet) {
	for _, d := range drafts.kept() {
		for _, file := range d.placed {
			elf := file.content.elf
			if elf == nil {
				continue
			}
			if elf.Architecture != b.suite.Architecture() {
				d.external = append(d.external, elf.Needed...) // the file runs on a device or another machine
				continue
			}
			d.architecture = elf.Architecture
			if len(elf.Needed) > 0 {
				b.bind(file)
			}
		}
	}
	for _, d := range drafts.kept() {
		for _, file := range d.placed {
			if !d.frozen && len(file.bundledLibraries) > 0 {
				b.loadVendorsFirst(file)
			}
		}
	}
}

func (b libraryBinder) bind(file *placedFile) {
	d, elf := file.owner, file.content.elf
	optional := file.isOptional()
	field := "Depends"
	if optional {
		field = "Suggests"
	}
	runPath := b.inheritedRunPath(file)
	for _, soname := range elf.Needed {
		library := b.findLibrary(file, soname, runPath)
		var missing string // a symbol version
		switch relation, newest := b.suite.SymbolDepends(soname, elf.Versions[soname]); {
		case library != nil:
			bound := boundLibrary{soname, path.Dir(library.plan.Path), b.index.follow(library)}
			file.bundledLibraries = append(file.bundledLibraries, bound)
			if facts := bound.file.content.elf; facts != nil {
				missing = elfinfo.MissingVersion(facts.Defines, elf.Versions[soname])
			}
			runPath = appendNew(runPath, bound.dir)
			if library.owner != d {
				d.wantName(field, library.owner.vendor.name)
			}
		case d.recipes.FromHost(soname), d.recipes.External(soname) && !b.suite.FurtherHasLibrary(soname):
			d.external = append(d.external, soname)
			d.verbatim["Suggests"] = append(d.verbatim["Suggests"], resolver.ConventionalRelations(soname)...)
		case relation != "":
			parsed, _ := control.ParseRelations(relation) // made of names and versions from Debian's index
			d.verbatim[field] = append(d.verbatim[field], parsed...)
			file.debianLibraries = append(file.debianLibraries, soname)
			if newest != "" && !b.suite.Satisfies(relation) {
				missing = newest
			}
		case !b.suite.Coverage().Contents:
			// Without Debian's file lists, only the vendor's own Depends can bring it.
			d.external = append(d.external, soname)
		case !optional:
			d.leaveOut(false, "%s needs %s, which neither the bundle nor Debian %s has", file.Path, soname, b.suite.Name())
		}
		if missing != "" && !optional {
			d.leaveOut(false, "%s needs the symbol version %s, which its %s on %s lacks", file.Path, missing, soname, b.suite.Name())
		}
		if optional && (library == nil || library.owner != d || missing != "") {
			d.external = append(d.external, soname)
		}
	}
	// A library may open others on the file's behalf, and those are under the prefix too.
	if len(file.bundledLibraries) > 0 || file.plan.Path != file.folded {
		runPath = appendNew(runPath, b.prefix+"/lib")
	}
	// dlopen searches its caller's RUNPATH, which takes the place of the vendor's ld.so.conf.d files.
	if elf.OpensLibraries {
		for _, dir := range b.index.public {
			runPath = appendNew(runPath, dir)
		}
	}
	original := mapped(elf.SearchPath(), func(dir string) string { return fspath.ExpandOrigin(dir, file.plan.Path) })
	if !d.frozen && !slices.Equal(runPath, original) {
		file.plan.RunPath = runPath
		if len(runPath) == 0 {
			file.plan.RunPath = []string{b.prefix + "/lib"}
		}
	}
}

// inheritedRunPath returns the vendor's RUNPATH, relocated. It drops the directories of the vendor's build machine:
// anyone could create those in /tmp or /home, and have root load a library from there.
func (b libraryBinder) inheritedRunPath(file *placedFile) (dirs []string) {
	for _, element := range file.content.elf.SearchPath() {
		dir := fspath.ExpandOrigin(element, file.folded)
		if file.owner.frozen {
			dirs = appendNew(dirs, dir)
		} else if isInstalledDir(dir) {
			dirs = appendNew(dirs, b.moves.relocatedDir(dir))
		}
	}
	return dirs
}

func isInstalledDir(dir string) bool {
	return path.IsAbs(dir) && recipes.MatchesFile(fspath.Fold(path.Clean(dir)), "/usr", "/opt")
}

// findLibrary returns the bundle's file for a SONAME, or nil if the library must come from elsewhere.
func (b libraryBinder) findLibrary(user *placedFile, soname string, runPath []string) *placedFile {
	candidates := b.index.byName[soname]
	// Where two packages have the library in one place, the one in the file's own package wins.
	candidates = slices.Concat(slices.DeleteFunc(slices.Clone(candidates), func(c *placedFile) bool { return c.owner != user.owner }), candidates)
	dirs := slices.Concat(runPath, fspath.LoaderDirs(b.suite.Architecture()))
	if !user.owner.frozen {
		dirs = slices.Concat(runPath, b.index.public, dirs, []string{path.Dir(user.plan.Path)})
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
	if _, inDebian := b.suite.LibraryDepends(soname); !inDebian || candidates[0].owner == user.owner || user.owner.dependsOn(candidates[0].owner) {
		return candidates[0]
	}
	return nil
}
