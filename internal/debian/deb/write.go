package deb

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
)

// Payload is a finished, compressed data.tar.
type Payload struct {
	Name    string // such as "data.tar.zst"
	Size    int64
	Content io.Reader
}

// PayloadWriter streams entries into a data.tar, adding parent directories as needed.
type PayloadWriter struct {
	archive    *tar.Writer
	compressor io.WriteCloser
	written    map[string]Kind
	created    time.Time
	buffer     []byte
}

// NewPayloadWriter starts a payload. Directories that it adds get the time created.
func NewPayloadWriter(w io.Writer, format codec.Format, created time.Time) (*PayloadWriter, error) {
	compressor, err := codec.NewWriter(w, format)
	if err != nil {
		return nil, err
	}
	writer := &PayloadWriter{tar.NewWriter(compressor), compressor, map[string]Kind{}, created, make([]byte, 64<<10)}
	return writer, writer.addDirectory("/")
}

// Add writes one entry; content is read for a regular file only.
func (w *PayloadWriter) Add(e Entry, content io.Reader) error {
	if clean, err := cleanPath(e.Path); err != nil || clean != e.Path {
		return fmt.Errorf("unsafe path %.200q", e.Path)
	}
	if earlier, found := w.written[e.Path]; found {
		if earlier == Directory && e.Kind == Directory {
			return nil
		}
		return fmt.Errorf("%s would be both a %s and a %s", e.Path, earlier, e.Kind)
	}
	if e.Path != "/" {
		if err := w.addDirectory(path.Dir(e.Path)); err != nil {
			return err
		}
	}
	w.written[e.Path] = e.Kind
	if err := w.archive.WriteHeader(e.header()); err != nil {
		return err
	}
	if e.Kind != Regular {
		return nil
	}
	_, err := io.CopyBuffer(w.archive, struct{ io.Reader }{content}, w.buffer)
	return err
}

func (w *PayloadWriter) addDirectory(name string) error {
	if w.written[name] == Directory {
		return nil
	}
	return w.Add(Entry{Path: name, Kind: Directory, Mode: 0o755, ModTime: w.created}, nil)
}

// Close finishes the archive and leaves the underlying writer open.
func (w *PayloadWriter) Close() error {
	if err := w.archive.Close(); err != nil {
		return err
	}
	return w.compressor.Close()
}

// Assemble writes a .deb from control data and a finished payload.
func Assemble(w io.Writer, fields control.Paragraph, members map[string][]byte, payload Payload, created time.Time) error {
	if err := fields.CheckIdentity(); err != nil {
		return err
	}
	// Control data is small, and every dpkg reads gzip.
	var controlTar bytes.Buffer
	archive, err := NewPayloadWriter(&controlTar, codec.Gzip, created)
	if err != nil {
		return err
	}
	all := map[string][]byte{"control": fields.Bytes()}
	maps.Copy(all, members)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		e := Entry{Path: "/" + name, Kind: Regular, Mode: 0o644, Size: int64(len(all[name])), ModTime: created}
		if IsScript(name) {
			e.Mode = 0o755
		}
		if e.Size == 0 {
			continue
		}
		if err := archive.Add(e, bytes.NewReader(all[name])); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	if _, err := io.WriteString(w, arMagic); err != nil {
		return err
	}
	for _, m := range []Payload{
		{"debian-binary", 4, strings.NewReader("2.0\n")},
		{"control.tar.gz", int64(controlTar.Len()), &controlTar},
		payload,
	} {
		if err := writeMember(w, m.Name, created, m.Size, m.Content); err != nil {
			return err
		}
	}
	return nil
}

// IsScript reports whether dpkg runs the control member of that name.
func IsScript(member string) bool {
	return slices.Contains([]string{"preinst", "postinst", "prerm", "postrm", "config"}, member)
}
