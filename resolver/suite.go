// Package resolver knows a Debian suite, and proves that packages can be
// installed beside all of it: that they are installable, and that they evict,
// overwrite and shadow nothing. What it cannot prove, it explains in words.
package resolver

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/debian/depsolve"
)

// Suite is Debian for one architecture, as apt sees it: the newest version of
// each package. It is safe for concurrent use.
type Suite struct {
	name, architecture, fingerprint string
	coverage                        Coverage
	universe                        *depsolve.Universe
	listed, offered                 []*depsolve.Package // every version, and those in the universe
	contents                        *debindex.Contents
	further                         map[string]bool // the names that a further source has or provides
	onlyFurther                     map[string]bool // the packages that a further source has, and Debian lacks
	mayLoad                         sync.Map        // MayLoad's answers
}

// NewSuite makes a suite from the text of a Packages index, and a listing from
// absolute paths to the packages that ship them. A nil listing turns the file checks off.
func NewSuite(name, architecture, packages string, files map[string][]string) (*Suite, error) {
	parsed, err := depsolve.Parse(packages)
	if err != nil {
		return nil, fmt.Errorf("the Packages index of %s: %w", name, err)
	}
	s := &Suite{
		name: name, architecture: architecture,
		fingerprint: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(nil, name, architecture, packages, files))),
		coverage:    Coverage{Contents: files != nil},
		listed:      parsed, offered: depsolve.Newest(parsed),
	}
	s.universe = depsolve.NewUniverse(architecture, s.offered)
	if files != nil {
		s.contents, err = debindex.NewContents(files)
	}
	return s, err
}

// Name returns the code name, such as bookworm.
func (s *Suite) Name() string { return s.name }

// Architecture returns Debian's name of the architecture.
func (s *Suite) Architecture() string { return s.architecture }

// Number returns the major version, such as "12". It is empty for a suite that has none, such as sid.
func (s *Suite) Number() string {
	if major, _, _ := strings.Cut(s.coverage.Version, "."); major != "" {
		return major
	}
	// Debian writes no version into a suite's Release file before releasing it.
	return control.MajorVersion(s.name)
}

// Fingerprint identifies the content of the indexes.
func (s *Suite) Fingerprint() string { return s.fingerprint }

// Coverage says which indexes were read.
func (s *Suite) Coverage() Coverage {
	coverage := s.coverage
	coverage.Indexes, coverage.Missing = slices.Clone(coverage.Indexes), slices.Clone(coverage.Missing)
	return coverage
}

// Has reports whether Debian or a further source has a package of this name, real or virtual.
func (s *Suite) Has(name string) bool { return len(s.universe.Offering(name)) > 0 }

// IsEssential reports whether every Debian system has a package of this name.
func (s *Suite) IsEssential(name string) bool {
	return slices.ContainsFunc(s.universe.Named(name), func(p *depsolve.Package) bool { return p.Essential == "yes" })
}

// Satisfies reports whether a Debian package meets one relation, such as "a (>= 1) | b".
func (s *Suite) Satisfies(relation string) bool { return len(s.universe.Candidates(relation)) > 0 }

// Opponents returns the Debian packages whose Conflicts or Breaks would match a package that had or provided this name and version.
func (s *Suite) Opponents(name, version string) []string {
	var names []string
	for _, o := range s.universe.Opposing(&depsolve.Package{Name: name, Version: version}) {
		names = append(names, o.From.Name)
	}
	return sortedSet(names)
}

// Owners returns the Debian packages that ship a file or symbolic link at an
// absolute path, with or without merged /usr. Without Contents it knows of none.
func (s *Suite) Owners(path string) []string { return s.contents.Owners(path) }

// IsDirectory reports whether a Debian package ships something below a path.
func (s *Suite) IsDirectory(path string) bool { return s.contents.IsDirectory(path) }

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// enumerate reads "a", "a and b", or "a, b, c and 4 more".
func enumerate(names []string) string {
	const shown = 4
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown-1], ", "), len(names)-shown+1)
	}
	return enumerateAll(names)
}

func enumerateAll(names []string) string {
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
