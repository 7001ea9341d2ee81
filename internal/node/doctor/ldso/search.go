package ldso

import (
	"cmp"
	"iter"
	"runtime"
	"strings"

	"mofedeb/internal/debian/fspath"
)

// candidates yields the files that the loader tries for name, as ld.so(8) orders them.
func (p *Process) candidates(name string, caller *Object) iter.Seq2[string, Route] {
	return func(yield func(string, Route) bool) {
		if strings.Contains(name, "/") {
			yield(p.expand(name, caller), ByPath)
			return
		}
		search := func(dirs []string, owner *Object, route Route) (more bool) {
			for _, dir := range dirs {
				if !yield(strings.TrimRight(p.expand(dir, owner), "/")+"/"+name, route) {
					return false
				}
			}
			return true
		}
		// RPATH is inherited by dependencies; RUNPATH is not, and switches RPATH off.
		for owner := caller; owner != nil && len(caller.info.RunPath) == 0; owner = owner.Parent {
			if len(owner.info.RunPath) == 0 && !search(owner.info.RPath, owner, Rpath) {
				return
			}
		}
		if !search(p.loader.libraryPath(), p.Program(), LibraryPath) || !search(caller.info.RunPath, caller, Runpath) {
			return
		}
		for _, file := range p.loader.cache()[name] {
			if !yield(file, System) {
				return
			}
		}
		search([]string{"/$LIB", "/usr/$LIB", "/lib", "/usr/lib"}, caller, System)
	}
}

// libraryPath keeps empty entries, which mean the working directory.
func (l *Loader) libraryPath() []string {
	if l.env.LibraryPath == "" {
		return nil
	}
	return strings.Split(strings.ReplaceAll(l.env.LibraryPath, ";", ":"), ":")
}

func (p *Process) expand(text string, owner *Object) string {
	// Not path.Dir, which would fold a ".." that follows a link.
	origin := owner.Path[:max(0, strings.LastIndex(owner.Path, "/"))]
	lib := "lib/" + fspath.Triplet(cmp.Or(p.architecture, runtime.GOARCH))
	return p.loader.Absolute(strings.NewReplacer("$ORIGIN", origin, "${ORIGIN}", origin, "$LIB", lib, "${LIB}", lib).Replace(text))
}
