// Package vendortree lays packages out the way NVIDIA does. The sample bundle and the tests are made with it.
package vendortree

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// A File has content, is a copy of a file on disk, or is a symlink.
type File struct {
	Data   []byte
	Source string
	Link   string
}

// Bytes returns the file's content.
func (f File) Bytes() ([]byte, error) {
	if f.Source != "" {
		return os.ReadFile(f.Source)
	}
	return f.Data, nil
}

// A Tree maps slash-separated names to files.
type Tree map[string]File

// Under returns the tree moved into dir.
func (t Tree) Under(dir string) Tree {
	moved := Tree{}
	for name, file := range t {
		moved[path.Join(dir, name)] = file
	}
	return moved
}

// Names returns the tree's names in order.
func (t Tree) Names() []string {
	return slices.Sorted(maps.Keys(t))
}

// WriteDir writes the tree into dir.
func (t Tree) WriteDir(dir string) error {
	for name, file := range t {
		target := filepath.Join(dir, name)
		data, err := file.Bytes()
		if err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		if file.Link != "" {
			err = os.Symlink(file.Link, target)
		} else {
			err = os.WriteFile(target, data, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// WriteTar writes the tree as an uncompressed tar archive. The same tree gives the same bytes.
func (t Tree) WriteTar(w io.Writer) error {
	archive := tar.NewWriter(w)
	for _, name := range t.Names() {
		data, err := t[name].Bytes()
		if err != nil {
			return err
		}
		header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(data)), ModTime: time.Unix(1_700_000_000, 0), Format: tar.FormatGNU}
		if link := t[name].Link; link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, link
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(data); err != nil {
			return err
		}
	}
	return archive.Close()
}

// WriteTarball writes the tree as a .tgz.
func (t Tree) WriteTarball(w io.Writer) error {
	compressed, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	if err := t.WriteTar(compressed); err != nil {
		return err
	}
	return compressed.Close()
}
