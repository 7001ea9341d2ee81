package debindex

import (
	"context"
	"fmt"
	"io"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/debian/linetable"
)

// Download is where a package's file is, and what the signed indexes say of it.
type Download struct {
	URL, SHA256 string
	Size        int64
}

// Locate returns the file of each package. The first call fetches the Packages
// indexes again: a proof has no use for file names, so Load does not keep them.
func (a *Archive) Locate(ctx context.Context, packages []*depsolve.Package) ([]Download, error) {
	lock, err := a.loader.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	downloads := make([]Download, len(packages))
	for _, index := range a.Indexes {
		if index.Contents || index.Empty {
			continue
		}
		table, err := a.loader.openTable(ctx, index, "locations", convertLocations)
		if err != nil {
			return nil, err
		}
		for i, p := range packages {
			err := table.Find(p.Name+" "+p.Version+" ", func(rest string) bool {
				var d Download
				if _, err := fmt.Sscan(rest, &d.URL, &d.SHA256, &d.Size); err == nil {
					d.URL = index.archive + "/" + strings.TrimPrefix(d.URL, "./")
					downloads[i] = d
				}
				return false
			})
			if err != nil {
				return nil, err
			}
		}
	}
	for i, p := range packages {
		if downloads[i].URL == "" {
			return nil, fmt.Errorf("the indexes of %s name no file for %s %s", a.loader.Suite, p.Name, p.Version)
		}
	}
	return downloads, nil
}

// convertLocations makes a table of "NAME VERSION FILENAME SHA256 SIZE".
func convertLocations(w io.Writer, r io.Reader) error {
	table := linetable.NewWriter(w)
	err := control.Scan(r, []string{"Package", "Version", "Filename", "SHA256", "Size"}, func(values []string) error {
		return table.Add([]byte(strings.Join(values, " ")))
	})
	if err != nil {
		return err
	}
	return table.Close()
}
