package sourcepkg

import (
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
)

const (
	dataDir    = "debian/data"
	membersDir = "debian/DEBIAN"
)

// Generated holds the facts about a generated package that the files in dataDir and membersDir cannot record.
type Generated struct {
	// Control is empty in format 1, which has it in membersDir.
	Control     control.Paragraph `json:"control,omitzero"`
	Time        time.Time         `json:"time"`
	Compression codec.Format      `json:"compression"`
	Members     []string          `json:"members"`
	Files       []Path            `json:"files"`
}

// Path is one entry of a generated package, in the order of its payload.
type Path struct {
	Path string   `json:"path"`
	Kind deb.Kind `json:"kind"`
	Mode int64    `json:"mode"`
	Link string   `json:"link,omitempty"`
}

func (s *source) describeGenerated(b *binary, pkg *deb.Package) error {
	created, err := creationTime(b.Path)
	g := &Generated{Control: pkg.Control, Time: created, Compression: codec.None}
	for _, format := range []codec.Format{codec.Zstd, codec.XZ, codec.Gzip} {
		if pkg.Payload().Name == "data.tar"+format.Extension() {
			g.Compression = format
		}
	}
	b.product.Generated = g
	for _, name := range slices.Sorted(maps.Keys(pkg.Members)) {
		if name != "md5sums" { // derived, so that it follows edits
			g.Members = append(g.Members, name)
			s.tree = append(s.tree, file{name: path.Join(membersDir, name), data: pkg.Members[name], executable: deb.IsScript(name)})
		}
	}
	return err
}

func (s *source) addGenerated(g *Generated, e deb.Entry, data []byte) {
	g.Files = append(g.Files, Path{e.Path, e.Kind, e.Mode, e.Link})
	if e.Kind == deb.Regular {
		s.tree = append(s.tree, file{name: dataDir + e.Path, data: data, executable: e.Mode&0o100 != 0})
	}
}

// spec reads the package from an unpacked source package.
func (g *Generated) spec(tree *os.Root) (spec deb.Spec, err error) {
	spec = deb.Spec{Control: g.Control, Time: g.Time, Compression: g.Compression, Members: map[string][]byte{}}
	if g.Control.Get("Package") == "" {
		text, err := tree.ReadFile(membersDir + "/control")
		if err != nil {
			return spec, err
		}
		if spec.Control, err = control.ParseOne(text); err != nil {
			return spec, err
		}
	}
	for _, name := range g.Members {
		if spec.Members[name], err = tree.ReadFile(path.Join(membersDir, name)); err != nil {
			return spec, err
		}
	}
	conffiles := (&deb.Package{Members: spec.Members}).Conffiles()
	for _, p := range g.Files {
		f := deb.File{Path: p.Path, Kind: p.Kind, Mode: p.Mode, Link: p.Link, Conffile: slices.Contains(conffiles, p.Path)}
		if p.Kind == deb.Regular {
			if f.Data, err = tree.ReadFile(dataDir + p.Path); err != nil {
				return spec, err
			}
		}
		spec.Files = append(spec.Files, f)
	}
	return spec, nil
}
