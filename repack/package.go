package repack

import (
	"fmt"
	"slices"
	"time"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/debian/maintscript"
	"mofedeb/recipes"
)

// Package is one planned package, as values. A later stage may change any of
// them, since nothing is turned into text before Render.
type Package struct {
	Name         string
	Version      Version
	Architecture string
	Kind         recipes.Kind
	Licence      recipes.Licence
	Vendor       *Vendor // nil for a generated package
	Original     Original
	// Source is set if the package was compiled from a source bundle.
	Source    *CompiledSource
	Area      Area
	Libraries Libraries

	Maintainer, Section, Homepage, Description string
	Relations                                  Relations
	Scripts                                    maintscript.Set
	// Files lacks the changelog, which states the version.
	Files []FilePlan
	// Changelog takes its version from the package. A frozen package has none.
	Changelog *debiandoc.Package

	// The rest is as in PackagePlan.
	CopyPayload          bool
	External, Exceptions []string
	Changes              []Change
	Compression          string
	Time                 time.Time
}

// Relations holds the relation fields of a package by name, such as "Depends".
type Relations map[string]control.Relations

// Original holds the facts of the vendor's package that later stages need.
type Original struct {
	Relations Relations
	// Directories and Links are keyed by the vendor's path.
	Directories map[string]bool
	Links       map[string]string
}

// CompiledSource is the source package that all packages of one tarball share.
type CompiledSource struct {
	Name string
	Base string // as in Version
	Tarball
}

// ReadRelations parses the relation fields of a control file.
func ReadRelations(fields control.Paragraph) (all Relations, err error) {
	all = Relations{}
	for _, field := range relationFields() {
		if all[field], err = control.ParseRelations(fields.Get(field)); err != nil {
			return all, fmt.Errorf("%s: %w", field, err)
		}
	}
	return all, nil
}

// Clone returns relations that can be edited in place.
func (r Relations) Clone() Relations {
	clone := Relations{}
	for field, relations := range r {
		clone[field] = mapped(relations, slices.Clone[control.Alternatives])
	}
	return clone
}
