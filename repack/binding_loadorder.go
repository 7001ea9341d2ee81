package repack

import (
	"path"
	"slices"
	"strings"

	"mofedeb/recipes"
)

// boundLibrary is a library of the bundle that an ELF file names.
type boundLibrary struct {
	soname, dir string
	file        *placedFile // the library itself, not a link to it
}

func (f *placedFile) isOptional() bool {
	_, optional := f.owner.recipes.Last(func(r recipes.Recipe) bool { return recipes.MatchesFile(f.folded, r.Optional...) })
	return optional
}

// loadVendorsFirst keeps a process on the vendor's libraries when it also loads one of Debian's, such as
// libfabric, that would bring Debian's copies. The first copy of a SONAME serves the whole process, and the
// loader works breadth first, so the file gets its own NEEDED entry for each such library of the vendor's.
func (b libraryBinder) loadVendorsFirst(file *placedFile) {
	linked, debians := file.reach(false)
	opened, _ := file.reach(true)
	optional := file.isOptional() || slices.ContainsFunc(linked, func(library boundLibrary) bool { return library.file.isOptional() })
	for _, library := range slices.Concat(linked, opened) {
		elf := file.content.elf
		if library.soname == elf.Soname || slices.Contains(elf.Needed, library.soname) || slices.Contains(file.plan.AddNeeded, library.soname) ||
			!slices.ContainsFunc(debians, func(soname string) bool { return b.suite.MayLoad(soname, library.soname) }) {
			continue
		}
		if len(file.plan.RunPath) == 0 {
			file.plan.RunPath = b.inheritedRunPath(file)
		}
		file.plan.RunPath = appendNew(file.plan.RunPath, library.dir)
		file.plan.AddNeeded = append(file.plan.AddNeeded, library.soname)
		if optional {
			file.owner.external = append(file.owner.external, library.soname)
		}
	}
}

// reach returns the libraries that load with a file. If plugins is set, it assumes that each library opens all others of its package.
func (f *placedFile) reach(plugins bool) (bundled []boundLibrary, debians []string) {
	seen, opened := map[*placedFile]bool{}, map[*draft]bool{}
	for queue := []*placedFile{f}; len(queue) > 0; queue = queue[1:] {
		user := queue[0]
		// What an optional file needs may not be installed.
		if seen[user] || plugins && user != f && user.isOptional() {
			continue
		}
		seen[user], debians = true, append(debians, user.debianLibraries...)
		for _, library := range user.bundledLibraries {
			bundled, queue = append(bundled, library), append(queue, library.file)
			if owner := library.file.owner; plugins && !opened[owner] {
				opened[owner] = true
				queue = append(queue, slices.DeleteFunc(slices.Clone(owner.placed), func(other *placedFile) bool {
					return len(other.bundledLibraries) == 0 || !strings.Contains(path.Base(other.folded), ".so")
				})...)
			}
		}
	}
	return bundled, debians
}
