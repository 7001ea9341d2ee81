package repack

import (
	"bytes"
	"compress/gzip"
	"io"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/debiandoc"
)

// WithRevision returns a plan of revision 1 as it would be under another.
// So a repository can choose the revision by what was planned.
func (plan *Plan) WithRevision(revision string) (*Plan, error) {
	revise := strings.NewReplacer("+mofedeb1~", "+mofedeb"+revision+"~").Replace
	revised := &Plan{slices.Clone(plan.Packages), slices.Clone(plan.LeftOut)}
	for i, p := range revised.Packages {
		p.Version, p.Control, p.Files = revise(p.Version), revise(p.Control), slices.Clone(p.Files)
		for j, file := range p.Files {
			if file.From != "" || !strings.HasPrefix(file.Path, path.Join(docDir, p.Name, "changelog.")) {
				continue
			}
			reader, err := gzip.NewReader(bytes.NewReader(file.Content))
			if err != nil {
				return nil, err
			}
			changelog, err := io.ReadAll(reader)
			if err != nil {
				return nil, err
			}
			p.Files[j].Content = debiandoc.Compress([]byte(revise(string(changelog))))
		}
		revised.Packages[i] = p
	}
	for i, out := range revised.LeftOut {
		revised.LeftOut[i].Version, revised.LeftOut[i].Reason = revise(out.Version), revise(out.Reason)
	}
	return revised, nil
}
