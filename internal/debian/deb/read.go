// Package deb reads and writes Debian binary packages without holding a payload in memory.
package deb

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
)

// Limits on one package. Real ones are a hundred times smaller.
const (
	maxControlSize = 64 << 20
	maxEntries     = 500_000
	maxTrailer     = 16 << 20
)

// ErrLimit says that a package is larger than any real one.
var ErrLimit = errors.New("exceeds a limit")

// Package is an open .deb file.
type Package struct {
	// Control has a valid Package, Version and Architecture.
	Control control.Paragraph
	// Members holds the other files of control.tar (postinst, conffiles, ...) by name.
	Members map[string][]byte

	source io.ReaderAt
	data   member
}

// Open reads a package's control data. The caller closes it.
func Open(path string) (*Package, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, err
	}
	p, err := Read(file, info.Size())
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", info.Name(), err)
	}
	return p, nil
}

// Read is Open for a package that is not a file of its own.
func Read(r io.ReaderAt, size int64) (*Package, error) {
	controlTar, dataTar, err := findMembers(r, size)
	if err != nil {
		return nil, err
	}
	p := &Package{Members: map[string][]byte{}, source: r, data: dataTar}
	err = walkTar(io.NewSectionReader(r, controlTar.offset, controlTar.size), maxControlSize, func(e Entry, content io.Reader) (err error) {
		if e.Kind == Regular {
			p.Members[e.Path[1:]], err = io.ReadAll(content)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", controlTar.name, err)
	}
	if p.Control, err = control.ParseOne(p.Members["control"]); err == nil {
		err = p.Control.CheckIdentity()
	}
	if err != nil {
		return nil, fmt.Errorf("control file: %w", err)
	}
	delete(p.Members, "control")
	return p, nil
}

// Close closes the underlying file, if there is one.
func (p *Package) Close() error {
	if closer, ok := p.source.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// Conffiles lists the configuration files, less those marked for removal.
func (p *Package) Conffiles() []string {
	var paths []string
	for line := range strings.Lines(string(p.Members["conffiles"])) {
		if name, err := cleanPath(strings.TrimSpace(line)); err == nil && strings.HasPrefix(line, "/") {
			paths = append(paths, name)
		}
	}
	return paths
}

// Payload returns data.tar as it is stored, still compressed.
func (p *Package) Payload() Payload {
	return Payload{Name: p.data.name, Size: p.data.size, Content: io.NewSectionReader(p.source, p.data.offset, p.data.size)}
}

// Walk streams the payload's entries in order, leaving out the root directory.
// It reads the stream to its end, so damage anywhere is an error.
// A file that would exceed codec.UnpackLimit is refused from its header.
func (p *Package) Walk(visit func(e Entry, content io.Reader) error) error {
	return walkTar(p.Payload().Content, codec.UnpackLimit(p.data.size), visit)
}

func walkTar(compressed io.Reader, sizeLimit int64, visit func(Entry, io.Reader) error) error {
	stream, err := codec.NewReader(compressed)
	if err != nil {
		return err
	}
	defer stream.Close()
	archive := tar.NewReader(stream)
	remaining := sizeLimit
	for range maxEntries {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return drain(stream)
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		entry, err := entryOf(header)
		if err != nil {
			return err
		}
		if remaining -= entry.Size; remaining < 0 {
			return fmt.Errorf("%w: it unpacks to more than %d MiB", ErrLimit, sizeLimit>>20)
		}
		if entry.Path == "/" {
			continue
		}
		if err := visit(entry, archive); err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: it has more than %d entries", ErrLimit, maxEntries)
}

// drain reads the padding after a tar archive, so that the decompressor checks its checksum.
func drain(stream io.Reader) error {
	_, err := io.CopyN(io.Discard, stream, maxTrailer)
	switch {
	case err == nil:
		return errors.New("stray data follows the archive")
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}
