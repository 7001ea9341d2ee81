package depsolve

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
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

func (p *Package) field(name []byte) *string {
	fields := p.Fields()
	for i, known := range [...]string{
		"package", "version", "architecture", "multi-arch", "essential", "pre-depends", "depends",
		"recommends", "conflicts", "breaks", "replaces", "provides", "status",
	} {
		if len(name) == len(known) && strings.EqualFold(string(name), known) {
			return fields[i]
		}
	}
	return nil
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
	for provided := range Atoms(p.Provides) {
		names = append(names, provided.Name)
	}
	return names
}

// Installed reports whether dpkg's status says that the package's files are on disk.
func (p *Package) Installed() bool {
	words := strings.Fields(p.Status)
	return len(words) == 3 && words[2] != "not-installed" && words[2] != "config-files"
}

// maxLine is far above the longest real line, a Provides of 75 kB.
const maxLine = 16 << 20

// Scan streams the packages of an index, a status file or a control file.
func Scan(r io.Reader, each func(*Package) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 4096), maxLine)
	var current *Package
	var field *string
	number := 0
	flush := func() error {
		p := current
		current, field = nil, nil
		switch {
		case p == nil:
			return nil
		case p.Name == "":
			return fmt.Errorf("the paragraph that ends at line %d has no Package field", number)
		}
		return each(p)
	}
	for lines.Scan() {
		line := bytes.TrimRight(lines.Bytes(), " \t\r")
		if number++; number == 1 {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
		}
		switch {
		case len(line) == 0:
			if err := flush(); err != nil {
				return err
			}
		case line[0] == '#':
		case line[0] == ' ' || line[0] == '\t':
			if field != nil {
				*field = strings.TrimSpace(*field + " " + string(bytes.TrimSpace(line)))
			}
		default:
			name, value, found := bytes.Cut(line, []byte(":"))
			if !found {
				return fmt.Errorf("line %d is not a \"Field: value\" line", number)
			}
			if current == nil {
				current = &Package{}
			}
			if field = current.field(bytes.TrimSpace(name)); field != nil {
				if *field != "" {
					return fmt.Errorf("line %d repeats the field %s", number, name)
				}
				*field = string(bytes.TrimSpace(value))
			}
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return flush()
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

// ParseOne reads a control file.
func ParseOne(text string) (*Package, error) {
	packages, err := Parse(text)
	if err != nil {
		return nil, err
	}
	if len(packages) != 1 || packages[0].Version == "" {
		return nil, errors.New("a control file must hold one paragraph, with Package and Version")
	}
	return packages[0], nil
}
