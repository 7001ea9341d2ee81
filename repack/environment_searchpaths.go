package repack

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/recipes"
)

// searchPath is an environment variable, and the directories that opting in puts before and after its value.
type searchPath struct {
	variable    string
	first, last []string
}

// searchPaths returns the variables by which a shell finds the packages' commands, manuals, pkg-config files and modules.
func (e environment) searchPaths(drafts []*draft) []searchPath {
	inPrefix := func(endings ...string) []string {
		return mapped(endings, func(ending string) string { return path.Join(e.prefix, ending) })
	}
	modules := modulesOf(drafts)
	paths := []searchPath{
		{variable: "PATH", first: slices.Concat(inPrefix("bin", "sbin"), mpiDirs(drafts, "bin", "sbin"))},
		{variable: "MANPATH", first: slices.Concat(inPrefix("share/man"), mpiDirs(drafts, "share/man"))},
		{variable: "PKG_CONFIG_PATH", first: slices.Concat(inPrefix("lib/pkgconfig", "share/pkgconfig"), dirsOf(drafts, e.isPrivatePkgConfig))},
		{variable: "PYTHONPATH", first: modules.python},
		{variable: "PERL5LIB", first: modules.perl},
	}
	// The vendor's other directories go last, and only for commands that Debian lacks: they also hold ones such as ip.
	paths[0].last = dirsOf(drafts, func(file *placedFile) bool {
		return isTool(file) && !slices.ContainsFunc([]string{"/usr/bin/", "/usr/sbin/"}, func(dir string) bool {
			return len(e.suite.Owners(dir+path.Base(file.plan.Path))) > 0
		})
	})
	for i, search := range paths {
		paths[i] = search.with(e.profileDirs(drafts, search.variable))
	}
	return paths
}

// libraryPath returns the LD_LIBRARY_PATH that makes other programs load the packages' libraries.
func (e environment) libraryPath(drafts []*draft) searchPath {
	search := searchPath{variable: "LD_LIBRARY_PATH", first: []string{e.prefix + "/lib"}}
	for _, d := range drafts {
		search.first = append(search.first, configuredLibraryDirs(d, e.moves)...)
	}
	// SHARP's deb has no ld.so.conf.d file, but a library with a pkg-config file is meant for other programs.
	offered := dirsOf(drafts, e.isPrivatePkgConfig)
	search.first = append(search.first, dirsOf(drafts, func(file *placedFile) bool {
		return isELF(file) && !fspath.Within(file.plan.Path, "/usr/mpi") && slices.Contains(offered, path.Dir(file.plan.Path)+"/pkgconfig")
	})...)
	return search.with(e.profileDirs(drafts, search.variable))
}

// with appends directories, and removes those that repeat or would need quoting.
func (s searchPath) with(last []string) searchPath {
	seen := map[string]bool{}
	unwanted := func(dir string) bool {
		repeated := seen[dir]
		seen[dir] = true
		return repeated || !isPlainPath(dir)
	}
	s.first = slices.DeleteFunc(s.first, unwanted)
	s.last = slices.DeleteFunc(append(s.last, last...), unwanted)
	return s
}

// dirsOf lists the directories of the files that are chosen.
func dirsOf(drafts []*draft, chosen func(*placedFile) bool) (dirs []string) {
	for _, d := range drafts {
		for _, file := range d.placed {
			if file.Kind != deb.Directory && chosen(file) {
				dirs = appendNew(dirs, path.Dir(file.plan.Path))
			}
		}
	}
	return dirs
}

// mpiDirs lists the directories with these endings in /usr/mpi/COMPILER/NAME.
func mpiDirs(drafts []*draft, endings ...string) (dirs []string) {
	for _, dir := range dirsOf(drafts, named("/usr/mpi")) {
		for _, ending := range endings {
			if root, _, found := strings.Cut(dir+"/", "/"+ending+"/"); found && strings.Count(root, "/") == 4 {
				dirs = appendNew(dirs, root+"/"+ending)
			}
		}
	}
	return dirs
}

func (e environment) isPrivatePkgConfig(file *placedFile) bool {
	name := file.plan.Path
	return path.Ext(name) == ".pc" && path.Base(path.Dir(name)) == "pkgconfig" && recipes.MatchesFile(name, "/opt", "/usr/mpi", e.prefix)
}

// isTool reports whether a file is a command in a tree that the vendor keeps below /opt.
func isTool(file *placedFile) bool {
	return fspath.Within(file.folded, "/opt") && file.content.Mode&0o111 != 0 && recipes.MatchesFile(path.Dir(file.plan.Path), "bin", "sbin", "tools")
}

var optPath = regexp.MustCompile(`/opt/[\w./+@-]*\w`)

// profileDirs reads what the packages' profile.d files, which are not shipped, add to a variable.
func (e environment) profileDirs(drafts []*draft, variable string) (dirs []string) {
	setting := regexp.MustCompile(`\b` + variable + `=(\S+)`)
	for _, d := range drafts {
		for _, file := range d.vendor.files {
			if !fspath.Within(file.folded, "/etc/profile.d") {
				continue
			}
			for _, line := range file.content.lines {
				if isCode(line) {
					dirs = append(dirs, mapped(optPath.FindAllString(setting.FindString(line), -1), e.moves.relocated)...)
				}
			}
		}
	}
	return dirs
}
