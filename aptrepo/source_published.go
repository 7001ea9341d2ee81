package aptrepo

import (
	"path"
	"path/filepath"
	"slices"
)

// PublishedSources returns the source packages that a suite has or had, by name and version. A later build
// has to give these again, since other bytes are refused. One that was pruned has no DSC.
func (r *Repository) PublishedSources(suite string) (map[[2]string]Source, error) {
	sources := map[[2]string]Source{}
	for _, entry := range r.catalog.Releases {
		if entry.Suite != suite {
			continue
		}
		record, err := r.read.Record(entry)
		if err != nil {
			return nil, err
		}
		for _, stored := range record.Sources {
			key, source := [2]string{stored.Name, stored.Version}, Source{Redistributable: stored.Redistributable}
			if stored.Paragraph == "" || sources[key].DSC != "" {
				continue
			}
			if !entry.Pruned {
				source.DSC = filepath.Join(r.dir, stored.Files[0].Path)
			}
			for _, file := range stored.Files {
				if !entry.Pruned && slices.Contains([]string{".deb", ".changes", ".buildinfo"}, path.Ext(file.Path)) {
					source.Extra = append(source.Extra, filepath.Join(r.dir, file.Path))
				}
			}
			sources[key] = source
		}
	}
	return sources, nil
}
