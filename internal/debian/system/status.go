// Package system reads what a Debian system says of itself: dpkg's status file and os-release.
package system

import (
	"fmt"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
)

// StatusFile is where dpkg keeps its status.
const StatusFile = "/var/lib/dpkg/status"

// A Package is a paragraph of the status file or of an index: what a solver needs, and every field.
type Package struct {
	*depsolve.Package
	Control control.Paragraph
}

// Status is dpkg's record of each package, removed ones included.
type Status []Package

// ParsePackages reads an index with all its fields.
func ParsePackages(text string) ([]Package, error) {
	paragraphs, err := control.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	packages := make([]Package, len(paragraphs))
	for i, paragraph := range paragraphs {
		if packages[i] = (Package{depsolve.FromControl(paragraph), paragraph}); packages[i].Name == "" {
			return nil, fmt.Errorf("paragraph %d has no Package field", i+1)
		}
	}
	return packages, nil
}

// ParseStatus reads a status file.
func ParseStatus(text string) (Status, error) {
	packages, err := ParsePackages(text)
	for _, p := range packages {
		if len(strings.Fields(p.Status)) != 3 {
			return nil, fmt.Errorf("%s has no Status field of three words", p.Name)
		} else if p.Installed() && p.Version == "" {
			return nil, fmt.Errorf("%s has no Version field", p.Name)
		}
	}
	return packages, err
}

// Installed returns the packages whose files are on disk.
func (s Status) Installed() Status {
	return slices.DeleteFunc(slices.Clone(s), func(p Package) bool { return !p.Installed() })
}

// Find returns the installed package of that name.
func (s Status) Find(name string) (Package, bool) {
	if i := slices.IndexFunc(s, func(p Package) bool { return p.Name == name && p.Installed() }); i >= 0 {
		return s[i], true
	}
	return Package{}, false
}

// Architecture is that of dpkg itself, or "" if it is not listed.
func (s Status) Architecture() string {
	dpkg, _ := s.Find("dpkg")
	return dpkg.Control.Get("Architecture")
}

// Release returns the major version of the system's Debian, such as "12", or "" if base-files is not listed.
func (s Status) Release() string {
	files, _ := s.Find("base-files")
	version := files.Control.Get("Version")
	return version[:len(version)-len(strings.TrimLeft(version, "0123456789"))]
}

// Native returns the installed packages that are not of a foreign architecture.
func (s Status) Native(architecture string) (native []*depsolve.Package) {
	for _, p := range s.Installed() {
		if p.Architecture == architecture || p.Architecture == "all" {
			native = append(native, p.Package)
		}
	}
	return native
}
