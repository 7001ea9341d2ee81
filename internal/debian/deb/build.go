package deb

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"time"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
)

// File is one path of a small package that is built in memory.
type File struct {
	Path     string // absolute
	Kind     Kind   // by default a symlink if Link is set, and else a regular file
	Mode     int64  // by default 0644, or 0755 for a directory
	Data     []byte
	Link     string
	Conffile bool
}

// Spec describes a small package. Its md5sums, conffiles and Installed-Size are derived, unless it states them.
type Spec struct {
	Control     control.Paragraph
	Members     map[string][]byte // maintainer scripts, triggers, ...
	Files       []File            // written in this order, with their parent directories
	Time        time.Time
	Compression codec.Format // zstd by default
}

// Entry describes the file as a payload entry, with its defaults filled in.
func (f File) Entry(modified time.Time) Entry {
	e := Entry{Path: f.Path, Kind: f.Kind, Link: f.Link, Size: int64(len(f.Data)), ModTime: modified}
	if e.Kind == "" {
		e.Kind = Regular
		if f.Link != "" {
			e.Kind = Symlink
		}
	}
	e.Mode = cmp.Or(f.Mode, map[Kind]int64{Directory: 0o755, Symlink: 0o777}[e.Kind], 0o644)
	return e
}

// Fields returns the control file that Build writes.
func (s Spec) Fields() control.Paragraph {
	if s.Control.Get("Installed-Size") == "" {
		var ledger Ledger
		for _, file := range s.Files {
			ledger.Record(file.Entry(s.Time), "", false)
		}
		ledger.Complete(&s.Control, map[string][]byte{})
	}
	return s.Control
}

// Save builds a package as the file name, and returns its size and its SHA-256 in hexadecimal.
func Save(name string, spec Spec) (size int64, sum string, err error) {
	var data bytes.Buffer
	if err := Build(&data, spec); err != nil {
		return 0, "", err
	}
	return int64(data.Len()), fmt.Sprintf("%x", sha256.Sum256(data.Bytes())), os.WriteFile(name, data.Bytes(), 0o644)
}

// Build writes the package that spec describes.
func Build(w io.Writer, spec Spec) error {
	format := cmp.Or(spec.Compression, codec.Zstd)
	var data bytes.Buffer
	payload, err := NewPayloadWriter(&data, format, spec.Time)
	if err != nil {
		return err
	}
	var ledger Ledger
	sums := map[string]string{}
	for _, file := range spec.Files {
		entry := file.Entry(spec.Time)
		if err := payload.Add(entry, bytes.NewReader(file.Data)); err != nil {
			return err
		}
		sums[file.Path] = fmt.Sprintf("%x", md5.Sum(file.Data))
		if entry.Kind == HardLink {
			sums[file.Path] = sums[entry.Link]
		}
		ledger.Record(entry, sums[file.Path], file.Conffile)
	}
	if err := payload.Close(); err != nil {
		return err
	}
	fields, members := spec.Fields(), map[string][]byte{}
	ledger.Complete(&spec.Control, members)
	maps.Copy(members, spec.Members)
	return Assemble(w, fields, members, Payload{"data.tar" + format.Extension(), int64(data.Len()), &data}, spec.Time)
}
