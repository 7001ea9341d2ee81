// Package ldso works out which files glibc's dynamic loader would map, without
// running anything: ldd executes its argument's loader, and cannot see dlopen.
// Subdirectories for particular processors (glibc-hwcaps) are not searched.
package ldso

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"mofedeb/internal/elfinfo"
	"mofedeb/internal/node/doctor/rootfs"
)

var interpreters = map[string]string{"amd64": "/lib64/ld-linux-x86-64.so.2", "arm64": "/lib/ld-linux-aarch64.so.1", "ppc64el": "/lib64/ld64.so.2"}

// Environment is the part of a process's state that steers the loader.
type Environment struct {
	LibraryPath, Preload, WorkDir string
}

// A Loader resolves libraries in one tree. It is safe for concurrent use.
type Loader struct {
	tree  rootfs.Tree
	env   Environment
	cache func() map[string][]string
}

// A Route is the rule by which a library was found.
type Route string

// The routes, in the loader's order.
const (
	ByPath      Route = "its path"
	Preload     Route = "LD_PRELOAD"
	Rpath       Route = "RPATH"
	LibraryPath Route = "LD_LIBRARY_PATH"
	Runpath     Route = "RUNPATH"
	System      Route = "the system's library path"
)

// An Object is a program or library in a process.
type Object struct {
	Name   string  // as it was asked for
	Path   string  // as it was found
	Real   string  // with links resolved
	Route  Route   // how it was found
	Parent *Object // what asked for it first; nil for the program

	info elfinfo.Facts
}

// A Missing library is one that the loader would not find, or would find too old.
type Missing struct {
	Name     string
	NeededBy *Object
	Found    *Object  // nil if there is none
	Versions []string // the symbol versions that Found lacks
}

// A Process holds what a program has loaded so far, in order.
type Process struct {
	Objects []*Object
	Missing []Missing

	loader       *Loader
	architecture string // "" takes any
	byName       map[string]*Object
}

// New returns the loader of a tree.
func New(tree rootfs.Tree, env Environment) *Loader {
	return &Loader{tree, env, sync.OnceValue(func() map[string][]string {
		data, _ := tree.Read("/etc/ld.so.cache")
		return parseCache(data)
	})}
}

// Clean returns the same loader without LD_LIBRARY_PATH and LD_PRELOAD.
func (l *Loader) Clean() *Loader {
	return &Loader{l.tree, Environment{WorkDir: l.env.WorkDir}, l.cache}
}

// Absolute resolves a path against the working directory.
func (l *Loader) Absolute(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return strings.TrimSuffix(l.env.WorkDir, "/") + "/" + name
}

// Start loads a program, or a library as if it were one, with all that it needs.
func (l *Loader) Start(file string) (*Process, error) {
	program, err := l.read(l.Absolute(file))
	if err != nil {
		return nil, err
	}
	// $ORIGIN follows links for a program, but not for a library.
	program.Name, program.Path, program.Route = path.Base(file), program.Real, ByPath
	return l.start(program), nil
}

// Bare returns a process that has no search path of its own, like Python.
func (l *Loader) Bare() *Process {
	shell, err := l.read("/bin/sh")
	program := &Object{Route: ByPath}
	if err == nil {
		program.info.Architecture = shell.info.Architecture
	}
	return l.start(program)
}

func (l *Loader) start(program *Object) *Process {
	p := &Process{loader: l, architecture: program.info.Architecture, byName: map[string]*Object{}}
	p.add(program)
	// The loader itself is there before any search, wherever it lives.
	if file := interpreters[p.architecture]; file != "" {
		p.load(file, program)
	}
	preloads := l.env.Preload + " " + l.tree.Value("/etc/ld.so.preload")
	for _, name := range strings.FieldsFunc(preloads, func(r rune) bool { return strings.ContainsRune(": \t\n", r) }) {
		if object := p.load(name, program); object != nil && object != program {
			object.Route = Preload
		}
	}
	p.loadNeeded(0)
	return p
}

// Open is dlopen called from caller. It returns nil if nothing is found.
func (p *Process) Open(name string, caller *Object) *Object {
	next := len(p.Objects)
	object := p.load(name, caller)
	p.loadNeeded(next)
	return object
}

// Program returns the object with which the process started.
func (p *Process) Program() *Object { return p.Objects[0] }

// Library is the name by which an object stands in for others: libucp.so.0.
func (o *Object) Library() string {
	if o.info.Soname != "" {
		return o.info.Soname
	}
	return path.Base(o.Name)
}

// Lacks returns those of the symbol versions for want of which the loader would refuse the library.
func (o *Object) Lacks(versions []string) []string {
	return slices.DeleteFunc(slices.Clone(versions), func(version string) bool { return elfinfo.MissingVersion(o.info.Defines, []string{version}) == "" })
}

// loadNeeded goes breadth first, which decides whose search path finds a shared dependency.
func (p *Process) loadNeeded(first int) {
	for i := first; i < len(p.Objects); i++ {
		for _, name := range p.Objects[i].info.Needed {
			missing := Missing{Name: name, NeededBy: p.Objects[i], Found: p.load(name, p.Objects[i])}
			if missing.Found != nil {
				missing.Versions = missing.Found.Lacks(p.Objects[i].info.Versions[name])
			}
			if (missing.Found == nil || len(missing.Versions) > 0) && !slices.ContainsFunc(p.Missing, func(m Missing) bool { return m.Name == name }) {
				p.Missing = append(p.Missing, missing)
			}
		}
	}
}

func (p *Process) load(name string, caller *Object) *Object {
	if object := p.byName[name]; object != nil {
		return object
	}
	for file, route := range p.candidates(name, caller) {
		object, err := p.loader.read(file)
		if err != nil || p.architecture != "" && object.info.Architecture != p.architecture {
			continue
		}
		if i := slices.IndexFunc(p.Objects, func(o *Object) bool { return o.Real == object.Real }); i >= 0 {
			object = p.Objects[i]
		} else {
			object.Name, object.Route, object.Parent = name, route, caller
			p.add(object)
		}
		p.byName[name] = object
		return object
	}
	return nil
}

func (p *Process) add(object *Object) {
	p.Objects = append(p.Objects, object)
	if soname := object.info.Soname; soname != "" && p.byName[soname] == nil {
		p.byName[soname] = object
	}
}

func (l *Loader) read(name string) (*Object, error) {
	file, err := l.tree.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := elfinfo.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s is not an ELF program or library: %w", name, err)
	}
	resolved, err := l.tree.Real(name)
	return &Object{Path: name, Real: resolved, info: info}, err
}
