package repack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"mofedeb/internal/debian/deb"
)

// These limits bound the time and the memory that one large ELF file can cost.
const (
	maxRereads      = 6
	maxPinnedBlocks = 48
)

// Describe reads the same facts as Scan, and writes nothing to disk.
// Its inventory needs no Close. It serves NewPlan and Untouched, but not Write.
func Describe(ctx context.Context, debs []string, progress Progress) (*Inventory, error) {
	packages, err := readPackages(ctx, debs, progress, func(ctx context.Context, _ int, v *vendorPackage, archive *deb.Package, allowed *budget) error {
		return v.streamPayload(ctx, archive, allowed)
	})
	if err != nil {
		return nil, err
	}
	return &Inventory{packages: packages}, nil
}

// A streamedFile is a file whose facts are read while its package is decompressed.
type streamedFile struct {
	*vendorFile
	pinned map[int64]bool // see window
}

// streamPayload reads the facts of each file as it passes. An ELF file that is larger
// than a window may need parts that have passed, so the payload is then read again.
func (v *vendorPackage) streamPayload(ctx context.Context, archive *deb.Package, allowed *budget) error {
	unfinished := map[string]streamedFile{}
	read := func(file streamedFile, content io.Reader) error {
		done, err := file.read(cancellable{ctx, content})
		if !done {
			unfinished[file.Path] = file
			return err
		}
		delete(unfinished, file.Path)
		return cmp.Or(err, v.countText(file.vendorFile))
	}
	err := v.listFiles(archive, allowed, func(file *vendorFile, content io.Reader) error {
		if !file.hasFacts() {
			_, err := io.Copy(io.Discard, cancellable{ctx, content})
			return err
		}
		return read(streamedFile{file, map[int64]bool{}}, content)
	})
	for rereads := 0; err == nil && len(unfinished) > 0; rereads++ {
		if rereads == maxRereads {
			return fmt.Errorf("%w: an ELF file has its tables in more than %d places", deb.ErrLimit, maxRereads)
		}
		err = reread(ctx, archive, unfinished, read)
	}
	return err
}

// reread passes each unfinished file to read, and decompresses nothing after the last one.
func reread(ctx context.Context, archive *deb.Package, unfinished map[string]streamedFile, read func(streamedFile, io.Reader) error) error {
	left, stop := len(unfinished), errors.New("stop")
	err := archive.Walk(func(entry deb.Entry, content io.Reader) error {
		file, found := unfinished[entry.Path]
		if !found {
			return ctx.Err()
		}
		if err := read(file, content); err != nil {
			return err
		}
		if left--; left == 0 {
			return stop
		}
		return nil
	})
	if errors.Is(err, stop) {
		return nil
	}
	return err
}

// read reports whether the file's facts are complete. If not, the next call goes on from there.
func (f streamedFile) read(stream io.Reader) (done bool, err error) {
	if len(f.pinned) > maxPinnedBlocks {
		return false, fmt.Errorf("%w: %s has more than %d MiB of ELF tables", deb.ErrLimit, f.Path, maxPinnedBlocks*blockSize>>20)
	}
	w := newWindow(stream, f.Size, f.pinned)
	content := io.NewSectionReader(w, 0, f.Size)
	if f.elf == nil {
		// The ELF reader passes over tables that it cannot read, so its result may be incomplete.
		if err = f.readFacts(content); w.missed {
			f.elf = nil
		}
	}
	if err == nil {
		err = f.readCompiledPaths(content)
	}
	if w.missed {
		return false, w.err
	}
	return true, cmp.Or(w.err, err)
}
