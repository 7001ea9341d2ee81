package repack

import (
	"cmp"
	"embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/debian/maintscript"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

//go:embed files
var environmentFiles embed.FS

// environment generates mofed-env, with which a user opts in to the vendor's programs (rule 8).
type environment struct {
	drafts *draftSet
	suite  *resolver.Suite
	prefix string
	moves  *layout
}

// declare adds mofed-env, still empty. Every user-space package depends on its exact
// version, so that even unrelated packages of two releases cannot be installed together.
func (e environment) declare() *draft {
	env := e.drafts.generate("mofed-env", recipes.User, fmt.Sprintf(`opt in to NVIDIA's InfiniBand programs
Nothing under %[1]s is on a search path unless you ask for it. Run
"mofed-run COMMAND", read %[1]s/env.sh, or load the environment module
"mofed", for the vendor's commands, manuals, modules and pkg-config files.
%[1]s/env-libs.sh and the module "mofed-libs" also make other programs
run on the vendor's libraries.

This package also lifts the limit on locked memory, as RDMA needs.`, e.prefix))
	for _, d := range e.drafts.kept() {
		if d.kind == recipes.User && d.vendor != nil {
			d.wantName("Depends", env.name)
		}
	}
	return env
}

// fill gives mofed-env its files, which name only packages that are published.
func (e environment) fill(env *draft) {
	drafts := slices.DeleteFunc(e.drafts.kept(), func(d *draft) bool { return d.vendor == nil })
	paths, libraries := e.searchPaths(drafts), e.libraryPath(drafts)
	for _, choice := range []struct {
		suffix, help            string
		shellCheck, moduleCheck string
		paths                   []searchPath
	}{
		{"", "Puts NVIDIA's InfiniBand commands and modules first. Other programs keep Debian's libraries.", "", "", paths},
		{"-libs", "Puts NVIDIA's InfiniBand commands and libraries first, for NCCL and all other programs, and Debian's Open MPI on UCX.",
			shellLibraryCheck(e.prefix), moduleLibraryCheck(e.prefix), append(slices.Clone(paths), libraries)},
	} {
		module := "/usr/share/modules/modulefiles/mofed" + choice.suffix
		env.addFile(recipes.File{Path: e.prefix + "/env" + choice.suffix + ".sh", Content: shellEnvironment(choice.help, choice.shellCheck, choice.paths)})
		env.addFile(recipes.File{Path: module, Content: moduleFile(choice.help, choice.moduleCheck, choice.paths)})
		// Lmod's other directory lies behind a link that its package owns.
		env.addFile(recipes.File{Path: "/etc/lmod/modules/" + path.Base(module), Link: module})
	}

	placeholders := strings.NewReplacer("@PREFIX@", e.prefix, "@COMMANDS@", e.commandTable(paths[0]),
		"@LIBRARIES@", strings.Join(slices.Concat(libraries.first, libraries.last), ":"))
	text := func(name string) string {
		data, _ := environmentFiles.ReadFile("files/" + name) // it is embedded
		return placeholders.Replace(string(data))
	}
	for _, file := range []recipes.File{
		{Path: e.prefix + libraryCheck, Content: text("check-libs.sh"), Executable: true},
		{Path: e.prefix + "/libexec/with-libs", Content: text("with-libs.sh"), Executable: true},
		{Path: "/usr/bin/mofed-run", Content: text("mofed-run.sh"), Executable: true},
		{Path: "/usr/share/man/man1/mofed-run.1.gz", Content: string(debiandoc.Compress([]byte(text("mofed-run.1"))))},
		{Path: "/usr/share/bash-completion/completions/mofed-run", Content: text("mofed-run.bash")},
		{Path: "/usr/share/zsh/vendor-completions/_mofed-run", Content: text("mofed-run.zsh")},
		{Path: "/usr/share/fish/vendor_completions.d/mofed-run.fish", Content: text("mofed-run.fish")},
		// It is read before the kernel driver's file, in which an administrator may have set a lower limit.
		{Path: "/etc/security/limits.d/89-mofed-memlock.conf", Content: text("memlock.conf")},
	} {
		env.addFile(file)
	}
}

// commandTable lists, for mofed-run, each command with its file and its package. Of two with one name, the preferred comes first.
func (e environment) commandTable(search searchPath) string {
	type command struct{ file, pkg string }
	var commands []command
	dirs := slices.Concat(search.first, search.last, dirsOf(e.drafts.kept(), isTool))
	for _, d := range e.drafts.kept() {
		directories := map[string]bool{}
		for _, file := range d.placed {
			directories[file.plan.Path] = file.Kind == deb.Directory
		}
		for _, file := range d.files() {
			if slices.Contains(dirs, path.Dir(file.Path)) && isPlainPath(file.Path) && !directories[file.Path] {
				commands = append(commands, command{file.Path, d.name})
			}
		}
	}
	slices.SortStableFunc(commands, func(a, b command) int {
		return cmp.Or(cmp.Compare(path.Base(a.file), path.Base(b.file)), slices.Index(dirs, path.Dir(a.file))-slices.Index(dirs, path.Dir(b.file)))
	})
	return strings.Join(mapped(commands, func(c command) string { return path.Base(c.file) + " " + c.file + " " + c.pkg }), "\n")
}

func shellEnvironment(help, check string, paths []searchPath) string {
	script := "# shellcheck shell=sh\n# " + help + "\n" + check
	add := func(variable, pattern, value string) {
		script += fmt.Sprintf("case \":${%[1]s:-}:\" in\n%[2]s*) ;;\n*) export %[1]s=\"%[3]s\" ;;\nesac\n", variable, pattern, value)
	}
	for _, search := range paths {
		rest := fmt.Sprintf(`${%[1]s:+:$%[1]s}`, search.variable)
		if search.variable == "MANPATH" {
			rest = `:${MANPATH:-}` // an empty element stands for the system's manuals
		}
		if dirs := strings.Join(search.first, ":"); dirs != "" {
			add(search.variable, maintscript.Quote(":"+dirs+":"), dirs+rest)
		}
		if dirs := strings.Join(search.last, ":"); dirs != "" {
			add(search.variable, "*"+maintscript.Quote(":"+dirs+":"), fmt.Sprintf(`${%[1]s:+$%[1]s:}%[2]s`, search.variable, dirs))
		}
	}
	return script
}

// moduleFile suits both Environment Modules and Lmod.
func moduleFile(help, check string, paths []searchPath) string {
	module := "#%Module1.0\nmodule-whatis {" + help + "}\n" + check
	for _, search := range paths {
		if len(search.first) > 0 {
			module += "prepend-path " + search.variable + " " + strings.Join(search.first, ":") + "\n"
		}
		if len(search.last) > 0 {
			module += "append-path " + search.variable + " " + strings.Join(search.last, ":") + "\n"
		}
	}
	return module + "append-path MANPATH {}\n"
}
