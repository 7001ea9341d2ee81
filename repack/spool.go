package repack

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"mofedeb/internal/debian/deb"
)

// Scan reads the facts of packages, and keeps their files in a new directory below workDir for Write.
// It decompresses each package once. A caller that needs only the facts uses Describe.
func Scan(ctx context.Context, debs []string, workDir string, progress Progress) (*Inventory, error) {
	dir, err := os.MkdirTemp(workDir, "spool-")
	if err != nil {
		return nil, err
	}
	packages, err := readPackages(ctx, debs, progress, func(ctx context.Context, i int, v *vendorPackage, archive *deb.Package, allowed *budget) error {
		return v.spoolPayload(ctx, archive, filepath.Join(dir, fmt.Sprint(i)), allowed)
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &Inventory{dir: dir, packages: packages}, nil
}

func (v *vendorPackage) spoolPayload(ctx context.Context, archive *deb.Package, name string, allowed *budget) error {
	spool, err := newSpooler(name)
	if err != nil {
		return err
	}
	err = v.listFiles(archive, allowed, func(file *vendorFile, content io.Reader) (err error) {
		file.spooled, err = spool.add(cancellable{ctx, content}, file.Size)
		return err
	})
	if err := cmp.Or(err, spool.close()); err != nil {
		return err
	}
	for _, file := range v.files {
		if !file.hasFacts() {
			continue
		}
		err := file.spooled.read(func(content *io.SectionReader) error {
			return cmp.Or(file.readFacts(content), file.readCompiledPaths(content), v.countText(file))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// aloneFrom is the size from which a file gets a spool file of its own, so that patchelf can read it without a copy.
const aloneFrom = 64 << 10

// spooled is the place of a file's content in the spool.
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
