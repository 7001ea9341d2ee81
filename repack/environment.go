package repack

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/debian/maintscript"
	"mofedeb/recipes"
)

// searchPath is an environment variable and the directories that opting in puts first.
type searchPath struct {
	variable string
	dirs     []string
}

// planEnvironment generates mofed-env. All of user space depends on exactly one
// version of it, so that even unrelated packages of two releases cannot mix.
func (p *planner) planEnvironment() {
	users := slices.DeleteFunc(p.kept(), func(d *draft) bool { return d.kind != recipes.User || d.vendor == nil })
	env := p.generate("mofed-env", recipes.User, fmt.Sprintf(`opt in to NVIDIA's InfiniBand programs
Nothing under %[1]s is on a search path unless you ask for it. Read
%[1]s/env.sh, or load the environment module "mofed", for the vendor's
commands, manuals and pkg-config files. %[1]s/env-libs.sh and the module
"mofed-libs" also make other programs run on the vendor's libraries.`, p.Prefix))
	for _, d := range users {
		d.wantName("Depends", env.name)
	}
	commands := []searchPath{
		{"PATH", p.searchDirs(users, "bin", "sbin")},
		{"MANPATH", p.searchDirs(users, "share/man")},
		{"PKG_CONFIG_PATH", p.searchDirs(users, "lib/pkgconfig", "share/pkgconfig")},
	}
	libraries := append(slices.Clone(commands), searchPath{"LD_LIBRARY_PATH", []string{p.Prefix + "/lib"}})
	const (
		commandsHelp  = "Puts NVIDIA's InfiniBand commands first. Other programs keep Debian's libraries."
		librariesHelp = "Puts NVIDIA's InfiniBand commands and libraries first, for NCCL and all other programs."
	)
	for _, file := range []recipes.File{
		{Path: p.Prefix + "/env.sh", Content: shellEnvironment(commandsHelp, commands)},
		{Path: p.Prefix + "/env-libs.sh", Content: shellEnvironment(librariesHelp, libraries)},
		{Path: "/usr/share/modules/modulefiles/mofed", Content: moduleFile(commandsHelp, commands)},
		{Path: "/usr/share/modules/modulefiles/mofed-libs", Content: moduleFile(librariesHelp, libraries)},
	} {
		env.addFile(file)
	}
}

// searchDirs lists the directories with the given endings, under the prefix and
// in the vendor's MPI. Other vendor trees hold commands such as ip, which must stay Debian's.
func (p *planner) searchDirs(users []*draft, endings ...string) []string {
	dirs := mapped(endings, func(ending string) string { return path.Join(p.Prefix, ending) })
	for _, d := range users {
		for _, file := range d.placed {
			name := file.plan.Path
			if file.Kind == deb.Directory || strings.ContainsFunc(name, func(r rune) bool { return !isPathCharacter(r) }) {
				continue
			}
			for _, ending := range endings {
				root, _, found := strings.Cut(name, "/"+ending+"/")
				isMPI := fspath.Within(root, "/usr/mpi") && strings.Count(root, "/") == 4
				if found && (isMPI || path.Ext(name) == ".pc" && !fspath.Within(root, "/usr")) {
					dirs = appendNew(dirs, root+"/"+ending)
				}
			}
		}
	}
	return dirs
}

func shellEnvironment(help string, paths []searchPath) string {
	script := "# shellcheck shell=sh\n# " + help + "\n"
	for _, search := range paths {
		rest := fmt.Sprintf(`${%[1]s:+:$%[1]s}`, search.variable)
		if search.variable == "MANPATH" {
			rest = `:${MANPATH:-}` // an empty element stands for the system's manuals
		}
		dirs := strings.Join(search.dirs, ":")
		script += fmt.Sprintf("case \":${%[1]s:-}:\" in\n%[2]s*) ;;\n*) export %[1]s=\"%[3]s%[4]s\" ;;\nesac\n",
			search.variable, maintscript.Quote(":"+dirs+":"), dirs, rest)
	}
	return script
}

func moduleFile(help string, paths []searchPath) string {
	module := "#%Module1.0\nmodule-whatis {" + help + "}\n"
	for _, search := range paths {
		module += "prepend-path " + search.variable + " " + strings.Join(search.dirs, ":") + "\n"
	}
	return module + "append-path MANPATH {}\n"
}
