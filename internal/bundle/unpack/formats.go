package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"errors"
	"io"
	"os"
	"path"

	"mofedeb/internal/bundle/iso"
	"mofedeb/internal/codec"
	"mofedeb/internal/debian/deb"
)

func (c *collector) read(name string) error {
	budget := *c.Unpacker
	c.rehearse = func() error {
		return (&collector{Unpacker: &budget, ctx: c.ctx, links: map[string]string{}, dry: true}).read(name)
	}
	if c.layers++; c.layers > c.Limits.Nesting {
		return c.Limits.tooDeep()
	}
	kind, err := Sniff(name)
	if err != nil {
		return err
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	switch kind {
	case Compressed:
		return c.readCompressed(file)
	case Tar:
		return c.readTar(bufio.NewReaderSize(file, 1<<20))
	case Zip:
		return c.readZip(file, info.Size())
	case ISO:
		return iso.Walk(file, info.Size(), func(name string, content *io.SectionReader) error {
			return c.addFile(name, content.Size(), content)
		})
	case Deb:
		return c.readDeb(name)
	}
	return &NotArchiveError{kind}
}

func (c *collector) readCompressed(file io.Reader) error {
	decompressed, err := codec.NewReader(file)
	if err != nil {
		return err
	}
	defer decompressed.Close()
	stream := bufio.NewReaderSize(decompressed, 1<<20)
	head, err := stream.Peek(sniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if kindOf(head) == Tar {
		return c.readTar(stream)
	}
	inner, err := c.store("decompressed", stream)
	if err != nil {
		return err
	}
	defer os.Remove(inner.Path)
	return c.read(inner.Path)
}

func (c *collector) readTar(stream io.Reader) error {
	watched := &endWatcher{Reader: stream}
	archive := tar.NewReader(watched)
	for {
		header, err := archive.Next()
		if err == io.EOF && watched.ended {
			return io.ErrUnexpectedEOF // archive/tar accepts a cut between two entries
		} else if err == io.EOF {
			return c.drain(stream) // a compressor's checksum comes last
		} else if err != nil {
			return err
		}
		if err := c.addTarEntry(header, archive); err != nil {
			return err
		}
	}
}

// An endWatcher notes whether its reader was asked for more than it had.
type endWatcher struct {
	io.Reader
	ended bool
}

func (w *endWatcher) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.ended = w.ended || err == io.EOF && n < len(p)
	return n, err
}

func (c *collector) addTarEntry(header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeGNUSparse {
		return c.addFile(header.Name, header.Size, content)
	}
	if header.Typeflag == tar.TypeXGlobalHeader {
		header.Name = "." // GNU tar names these /tmp/GlobalHead
	}
	name, err := c.admit(header.Name)
	if err != nil {
		return err
	}
	if name != "" && header.Typeflag == tar.TypeLink {
		c.links[name] = path.Clean(header.Linkname)
	} else if name != "" && header.Typeflag == tar.TypeSymlink && !path.IsAbs(header.Linkname) {
		c.links[name] = path.Join(path.Dir(name), header.Linkname)
	}
	return c.drain(content)
}

func (c *collector) readZip(file io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(file, size)
	if errors.Is(err, zip.ErrFormat) {
		return io.ErrUnexpectedEOF // a zip's directory is at its end
	} else if err != nil {
		return err
	}
	if len(archive.File) > c.Limits.Entries {
		return c.Limits.tooManyEntries()
	}
	for _, entry := range archive.File {
		if !entry.Mode().IsRegular() {
			continue
		}
		content, err := entry.Open()
		if err != nil {
			return err
		}
		err = c.addFile(entry.Name, int64(entry.UncompressedSize64), content)
		content.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) readDeb(name string) error {
	archive, err := deb.Open(name)
	if err != nil {
		return err
	}
	defer archive.Close()
	return archive.Walk(func(e deb.Entry, content io.Reader) error {
		if e.Kind == deb.Regular {
			return c.addFile("."+e.Path, e.Size, content)
		}
		name, err := c.admit("." + e.Path)
		if name != "" && e.Kind == deb.HardLink {
			c.links[name] = path.Clean("." + e.Link)
		} else if name != "" && e.Kind == deb.Symlink && !path.IsAbs(e.Link) {
			c.links[name] = path.Join(path.Dir(name), e.Link)
		}
		return err
	})
}
