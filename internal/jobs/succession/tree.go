package succession

import (
	"cmp"
	"io"
	"path"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/repack"
)

// A tree holds a package's paths and the directories that lead to them. They are
// folded, since a file that goes from /lib to /usr/lib is one file on the node.
type tree map[string]entry

type entry struct {
	path string // as dpkg knows it
	dir  bool
	link string // known only in a planned package
}

func (t tree) add(e entry) {
	if folded := fspath.Fold(e.path); !t[folded].dir {
		t[folded] = e
	}
	if parent := path.Dir(e.path); parent != "/" && !t[fspath.Fold(parent)].dir {
		t.add(entry{path: parent, dir: true})
	}
}

func plannedTree(p repack.Package) tree {
	t := tree{}
	for _, file := range p.AllFiles() {
		t.add(entry{file.Path, p.Original.Directories[file.From], cmp.Or(file.Link, p.Original.Links[file.From])})
	}
	return t
}

// tree is whole, except for a pruned package whose manifest does not list its paths: that names only the changed ones.
func (p *predecessor) tree() tree {
	t := tree{}
	for _, name := range append(p.files[:len(p.files):len(p.files)], p.record.Paths...) {
		t.add(entry{path: path.Join("/", name), dir: strings.HasSuffix(name, "/")})
	}
	whole := len(t) > 0
	for _, file := range p.record.Files {
		if _, known := t[fspath.Fold(file.Path)]; !known {
			t.add(entry{path: file.Path, dir: whole})
		}
	}
	return t
}

// readLink returns the text of a link of the package, or nothing if it is not a link. Only the package itself says so.
func (p *predecessor) readLink(name string) (target string, err error) {
	archive, err := deb.Open(p.deb)
	if err != nil {
		return "", err
	}
	defer archive.Close()
	err = archive.Walk(func(e deb.Entry, _ io.Reader) error {
		if e.Path == name && e.Kind == deb.Symlink {
			target = e.Link
		}
		return nil
	})
	return target, err
}
