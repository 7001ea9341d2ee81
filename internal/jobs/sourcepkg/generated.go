package sourcepkg

import (
	"io"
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
	Time        time.Time    `json:"time"`
	Compression codec.Format `json:"compression"`
	Members     []string     `json:"members"`
	Files       []Path       `json:"files"`
}

// Path is one entry of a generated package, in the order of its payload.
type Path struct {
	Path string   `json:"path"`
	Kind deb.Kind `json:"kind"`
	Mode int64    `json:"mode"`
	Link string   `json:"link,omitempty"`
}

func (s *source) describeGenerated(pkg *deb.Package) {
	g := &Generated{Time: s.time, Compression: codec.None}
	for _, format := range []codec.Format{codec.Zstd, codec.XZ, codec.Gzip} {
		if pkg.Payload().Name == "data.tar"+format.Extension() {
			g.Compression = format
		}
	}
	s.rules.Generated = g
	s.tree = []file{{name: membersDir + "/control", data: pkg.Control.Bytes()}}
	for _, name := range slices.Sorted(maps.Keys(pkg.Members)) {
		if name != "md5sums" { // derived, so that it follows edits
			g.Members = append(g.Members, name)
			s.tree = append(s.tree, file{name: path.Join(membersDir, name), data: pkg.Members[name], executable: deb.IsScript(name)})
		}
	}
}

func (s *source) addGenerated(e deb.Entry, data []byte) {
	s.rules.Generated.Files = append(s.rules.Generated.Files, Path{e.Path, e.Kind, e.Mode, e.Link})
	if e.Kind == deb.Regular {
		s.tree = append(s.tree, file{name: dataDir + e.Path, data: data, executable: e.Mode&0o100 != 0})
	}
}

// build writes the deb from an unpacked source package.
func (g *Generated) build(tree *os.Root, out io.Writer) error {
	text, err := tree.ReadFile(membersDir + "/control")
	if err != nil {
		return err
	}
	fields, err := control.ParseOne(text)
	if err != nil {
		return err
	}
	spec := deb.Spec{Control: fields, Time: g.Time, Compression: g.Compression, Members: map[string][]byte{}}
	for _, name := range g.Members {
		if spec.Members[name], err = tree.ReadFile(path.Join(membersDir, name)); err != nil {
			return err
		}
	}
	conffiles := (&deb.Package{Members: spec.Members}).Conffiles()
	for _, p := range g.Files {
		f := deb.File{Path: p.Path, Kind: p.Kind, Mode: p.Mode, Link: p.Link, Conffile: slices.Contains(conffiles, p.Path)}
		if p.Kind == deb.Regular {
			if f.Data, err = tree.ReadFile(dataDir + p.Path); err != nil {
				return err
			}
		}
		spec.Files = append(spec.Files, f)
	}
	return deb.Build(out, spec)
}
