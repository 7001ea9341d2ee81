package repostore

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"mofedeb/internal/debian/control"
)

// Record is what one build put in the repository. It outlives the build's packages.
type Record struct {
	Format   int       `json:"format"`
	Packages []Package `json:"packages"`
	Sources  []Source  `json:"sources,omitempty"`
	Proof    []string  `json:"proof,omitempty"`
	Manifest File      `json:"manifest"`
	// Contents holds a FileLists. It is large, and only needed to write indexes.
	Contents File `json:"contents"`
	// Trial is the result of the latest trial. It has its own format version.
	Trial json.RawMessage `json:"trial,omitempty"`
}

// Package is a binary package in the pool.
type Package struct {
	Name            string            `json:"name"`
	Version         string            `json:"version"`
	Architecture    string            `json:"architecture"`
	Control         control.Paragraph `json:"control"`
	File            File              `json:"file"`
	Licence         string            `json:"licence,omitempty"`
	Redistributable bool              `json:"redistributable"`
	VendorScripts   map[string]string `json:"vendorScripts,omitempty"`
}

// Source is a source package, an upload's .changes file, or both.
type Source struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// Paragraph is the entry in the Sources index; it is empty without a .dsc.
	Paragraph       string `json:"paragraph,omitempty"`
	Files           []File `json:"files"`
	Redistributable bool   `json:"redistributable"`
}

// FileLists holds the paths that each package ships, by the package's SHA256.
type FileLists struct {
	Format int                 `json:"format"`
	Paths  map[string][]string `json:"paths"`
}

// Record reads the record of a release.
func (read Reader) Record(entry Entry) (*Record, error) {
	record := new(Record)
	if err := read.json(entry.Record, record); err != nil {
		return nil, err
	}
	for _, file := range append(record.Payload(), record.Manifest) {
		if err := file.validate(); err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Record.Path, err)
		}
	}
	return record, nil
}

// FileLists reads the file lists of a release that is not pruned.
func (read Reader) FileLists(record *Record) (*FileLists, error) {
	lists := new(FileLists)
	return lists, read.json(record.Contents, lists)
}

func (read Reader) json(file File, v any) error {
	text, err := read(file)
	if err != nil {
		return err
	}
	if err := decode(text, v); err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	return nil
}

// Payload returns the files that go when the release is pruned.
func (r *Record) Payload() []File {
	files := []File{r.Contents}
	for _, p := range r.Packages {
		files = append(files, p.File)
	}
	for _, s := range r.Sources {
		files = append(files, s.Files...)
	}
	return files
}

func (c *Catalog) ownFiles() []File {
	files := slices.Concat(c.Files, slices.Concat(c.Earlier...), []File{c.Keyring.Package.File})
	for _, entry := range c.Releases {
		files = append(files, entry.Record)
	}
	return files
}

// Inventory is everything that a catalog accounts for.
type Inventory struct {
	// Files are all the files but the catalog itself, in the order of their stages.
	Files []File
	// Pruned are the paths that only pruned releases name.
	Pruned []string
	// Restricted names the packages among Files that may not be redistributed.
	Restricted []string
}

// Inventory reads the records to list the repository's files.
func (c *Catalog) Inventory(read Reader) (*Inventory, error) {
	inventory := &Inventory{Files: c.ownFiles()}
	pruned := map[string]bool{}
	for _, entry := range c.Releases {
		record, err := read.Record(entry)
		if err != nil {
			return nil, err
		}
		inventory.Files = append(inventory.Files, record.Manifest)
		if entry.Pruned {
			for _, file := range record.Payload() {
				pruned[file.Path] = true
			}
			continue
		}
		inventory.Files = append(inventory.Files, record.Payload()...)
		inventory.Restricted = append(inventory.Restricted, record.restricted()...)
	}
	for _, file := range inventory.Files {
		delete(pruned, file.Path)
	}
	for name := range pruned {
		inventory.Pruned = append(inventory.Pruned, name)
	}
	slices.Sort(inventory.Pruned)
	slices.Sort(inventory.Restricted)
	inventory.Restricted = slices.Compact(inventory.Restricted)
	slices.SortFunc(inventory.Files, func(a, b File) int { return compareStages(a.Path, b.Path) })
	inventory.Files = slices.Compact(inventory.Files)
	return inventory, nil
}

func compareStages(a, b string) int {
	return cmp.Or(cmp.Compare(StageOf(a), StageOf(b)), cmp.Compare(a, b))
}

func (r *Record) restricted() []string {
	var names []string
	for _, p := range r.Packages {
		if !p.Redistributable {
			names = append(names, p.Name)
		}
	}
	for _, s := range r.Sources {
		if !s.Redistributable {
			names = append(names, s.Name+" (source)")
		}
	}
	return names
}
