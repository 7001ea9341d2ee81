package debindex

import (
	"errors"
	"io"
	"strings"

	"mofedeb/internal/debian/depsolve"
)

// convertPackages keeps what the solver reads of a Packages index, a fifth of
// it: each field of each package on a line of its own.
func convertPackages(w io.Writer, r io.Reader) error {
	var record []byte
	return depsolve.Scan(r, func(p *depsolve.Package) error {
		record = record[:0]
		for _, field := range p.Fields() {
			record = append(append(record, *field...), '\n')
		}
		_, err := w.Write(record)
		return err
	})
}

// readPackages cuts every field from one string, so that loading allocates next to nothing.
func readPackages(r *io.SectionReader) ([]*depsolve.Package, error) {
	var whole strings.Builder
	whole.Grow(int(r.Size()))
	if _, err := io.Copy(&whole, r); err != nil {
		return nil, err
	}
	text := whole.String()
	records := make([]depsolve.Package, strings.Count(text, "\n")/len(new(depsolve.Package).Fields()))
	packages := make([]*depsolve.Package, len(records))
	for i := range records {
		for _, field := range records[i].Fields() {
			*field, text, _ = strings.Cut(text, "\n")
		}
		packages[i] = &records[i]
	}
	if text != "" {
		return nil, errors.New("a cached index ends inside a package")
	}
	return packages, nil
}
