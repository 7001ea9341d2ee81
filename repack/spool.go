package repack

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// aloneFrom is the size from which a file is spooled by itself, where patchelf can read it with no copy made.
const aloneFrom = 64 << 10

// spooled is where the bytes of a vendor's file wait on disk.
type spooled struct {
	file         string
	offset, size int64
}

func (s spooled) alone() bool { return s.size >= aloneFrom }

func (s spooled) read(use func(*io.SectionReader) error) error {
	file, err := os.Open(s.file)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(io.NewSectionReader(file, s.offset, s.size))
}

// spooler stores one package's files. The small ones share a file.
type spooler struct {
	shared       *os.File
	small, large *bufio.Writer
	offset       int64 // in shared
	count        int
}

func newSpooler(name string) (*spooler, error) {
	shared, err := os.Create(name)
	// Hiding the file's ReadFrom makes bufio use its own buffer.
	return &spooler{shared: shared, small: bufio.NewWriterSize(struct{ io.Writer }{shared}, 128<<10), large: bufio.NewWriterSize(nil, 256<<10)}, err
}

func (s *spooler) add(content io.Reader, size int64) (spooled, error) {
	place := spooled{s.shared.Name(), s.offset, size}
	if !place.alone() {
		s.offset += size
		_, err := s.small.ReadFrom(content)
		return place, err
	}
	s.count++
	place.file, place.offset = fmt.Sprintf("%s.%d", s.shared.Name(), s.count), 0
	file, err := os.Create(place.file)
	if err != nil {
		return place, err
	}
	s.large.Reset(struct{ io.Writer }{file})
	_, err = s.large.ReadFrom(content)
	return place, cmp.Or(err, s.large.Flush(), file.Close())
}

func (s *spooler) close() error { return errors.Join(s.small.Flush(), s.shared.Close()) }

// cancellable stops a long copy when its context ends.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}
