package resolver

import (
	"fmt"
	"path"
	"slices"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/debian/fspath"
)

// Package is a package that is not Debian's.
type Package struct {
	Control   control.Paragraph
	Files     []File
	External  []string // globs of the SONAMEs that may stay unresolved
	Kernel    bool     // is the kernel driver, or part of it
	UserSpace bool     // must pull in no Kernel package, not even through Recommends
	// Exceptions are the files and trees outside the closed list that it may write, unless they override Debian's.
	Exceptions []string
}

// Name returns the Package field.
func (p Package) Name() string { return p.Control.Get("Package") }

// File is one entry of a package's payload.
type File struct {
	Path    string // absolute
	Dir     bool
	Link    string // the target of a symbolic link
	Soname  string
	Needed  []string
	RunPath []string // one directory each
	// Versions lists the symbol versions that it needs of each library, and Defines those that it has.
	Versions map[string][]string
	Defines  []string
}

// A member is a Package with its record for the solver, and with /usr merged in its paths.
type member struct {
	Package
	control  *depsolve.Package
	reported []string // paths that a check has found fault with, so that the next need not
}

// An entry is one of possibly several files at a path.
type entry struct {
	File
	owner *member
}

// A set is packages laid over a suite.
type set struct {
	suite    *Suite
	members  []*member
	byRecord map[*depsolve.Package]*member
	files    map[string][]entry // all but directories
	universe *depsolve.Universe
	solver   *depsolve.Solver
}

// newSet lays packages over base: the suite, or the suite and what a node has installed.
func (s *Suite) newSet(base *depsolve.Universe, packages []Package) (*set, error) {
	all := &set{suite: s, byRecord: map[*depsolve.Package]*member{}, files: map[string][]entry{}}
	var records []*depsolve.Package
	for i, p := range packages {
		record := depsolve.FromControl(p.Control)
		if record.Name == "" || record.Version == "" {
			return nil, fmt.Errorf("the control file of package %d of %d lacks Package or Version", i+1, len(packages))
		}
		m := &member{Package: p, control: record}
		m.Files = slices.Clone(p.Files)
		for i := range m.Files {
			file := &m.Files[i]
			if file.Path = fspath.Fold(path.Clean("/" + file.Path)); !file.Dir {
				all.files[file.Path] = append(all.files[file.Path], entry{*file, m})
			}
		}
		all.members, all.byRecord[record], records = append(all.members, m), m, append(records, record)
	}
	all.universe = base.With(records)
	all.solver = depsolve.NewSolver(all.universe)
	return all, nil
}

func (m *member) name() string { return m.control.Name }

func (m *member) alone() depsolve.Request {
	return depsolve.Request{Packages: []*depsolve.Package{m.control}}
}
