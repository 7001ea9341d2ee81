package depsolve

import (
	"io"
	"strings"

	"mofedeb/internal/debian/control"
)

// Package is what decides whether a binary package can be installed.
// Relation fields stay text until they are needed.
type Package struct {
	Name, Version, Architecture, MultiArch, Essential string
	PreDepends, Depends, Recommends                   string
	Conflicts, Breaks, Replaces, Provides             string
	Status                                            string // only in dpkg's status file
}

// Fields returns the address of each field, in a fixed order.
func (p *Package) Fields() [13]*string {
	return [...]*string{
		&p.Name, &p.Version, &p.Architecture, &p.MultiArch, &p.Essential, &p.PreDepends, &p.Depends,
		&p.Recommends, &p.Conflicts, &p.Breaks, &p.Replaces, &p.Provides, &p.Status,
	}
}

// fieldNames is in the order of Fields.
var fieldNames = []string{
	"Package", "Version", "Architecture", "Multi-Arch", "Essential", "Pre-Depends", "Depends",
	"Recommends", "Conflicts", "Breaks", "Replaces", "Provides", "Status",
}

// Needs returns Pre-Depends and Depends as one field.
func (p *Package) Needs() string {
	if p.PreDepends == "" {
		return p.Depends
	}
	return p.PreDepends + ", " + p.Depends
}

// names returns p's own name and those that it provides.
func (p *Package) names() []string {
	names := []string{p.Name}
	for provided := range control.ScanRelations(p.Provides) {
		names = append(names, provided.Name)
	}
	return names
}

// Installed reports whether dpkg's status says that the package's files are on disk.
func (p *Package) Installed() bool {
	words := strings.Fields(p.Status)
	return len(words) == 3 && words[2] != "not-installed" && words[2] != "config-files"
}

// Scan streams the packages of an index, a status file or a control file.
func Scan(r io.Reader, each func(*Package) error) error {
	return control.Scan(r, fieldNames, func(values []string) error {
		p := &Package{}
		for i, field := range p.Fields() {
			*field = values[i]
		}
		return each(p)
	})
}

// Parse reads every package in text.
func Parse(text string) ([]*Package, error) {
	var packages []*Package
	err := Scan(strings.NewReader(text), func(p *Package) error {
		packages = append(packages, p)
		return nil
	})
	return packages, err
}

// FromControl takes a package's fields from its paragraph. Like Scan, it puts each value on one line.
func FromControl(fields control.Paragraph) *Package {
	p := &Package{}
	for i, field := range p.Fields() {
		*field = strings.Join(strings.Fields(fields.Get(fieldNames[i])), " ")
	}
	return p
}
