package debindex

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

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
					d.URL = index.release.mirror + "/" + d.URL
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
	lines := bufio.NewScanner(io.MultiReader(r, strings.NewReader("\n\n")))
	lines.Buffer(nil, maxLine)
	fields := map[string]string{}
	for lines.Scan() {
		if name, value, found := strings.Cut(lines.Text(), ": "); found {
			fields[name] = value
		} else if name == "" && len(fields) > 0 {
			if err := table.Add(fmt.Append(nil, fields["Package"], " ", fields["Version"], " ", fields["Filename"], " ", fields["SHA256"], " ", fields["Size"])); err != nil {
				return err
			}
			clear(fields)
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return table.Close()
}
