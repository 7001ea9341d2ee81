package debindex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/apt"
	"mofedeb/internal/debian/linetable"
	"mofedeb/internal/fetch/download"
)

// Index is one Packages or Contents file of a suite.
type Index struct {
	Suite    string
	Path     string // below dists/SUITE, less any compression suffix
	SHA256   string // as the Release file lists it; of the uncompressed file, where it lists that
	Contents bool
	Empty    bool
	Source   string // the name of the further source's file; empty for Debian's own

	archive string   // the URI below which its packages lie
	release *release // of Debian's own
	file    string   // of a further source, as apt fetched it
}

// indexes lists what a Release file offers for an architecture, in every component.
func (r *release) indexes(architecture string, withContents bool) []Index {
	var found []Index
	for _, file := range slices.Sorted(maps.Keys(r.checksums)) {
		plain := file
		if suffix := path.Ext(file); suffix == ".gz" || suffix == ".xz" {
			plain = file[:len(file)-len(suffix)]
		}
		// binary-ARCH includes the packages for all architectures, but Contents-ARCH does not.
		isPackages, _ := path.Match("*/binary-"+architecture+"/Packages", plain)
		base := path.Base(plain)
		isContents := withContents && (base == "Contents-"+architecture || base == "Contents-all")
		if (isPackages || isContents) && !slices.ContainsFunc(found, func(i Index) bool { return i.Path == plain }) {
			checksum := r.checksums[file]
			found = append(found, Index{Suite: r.suite, Path: plain, SHA256: checksum.SHA256, Contents: isContents, Empty: checksum.Size == 0, archive: r.mirror, release: r})
		}
	}
	return found
}

// A converter turns an index into one of its cached forms.
type converter func(io.Writer, io.Reader) error

func (l *loader) openTable(ctx context.Context, index Index, form string, convert converter) (*linetable.Table, error) {
	r, err := l.open(ctx, index, form, convert)
	if err != nil {
		return nil, err
	}
	return linetable.Open(r, r.Size())
}

// open returns a converted form of an index, fetching it unless the cache has it whole.
func (l *loader) open(ctx context.Context, index Index, form string, convert converter) (*io.SectionReader, error) {
	name := filepath.Join(l.dir, "indexes", index.SHA256+"."+form)
	if r, err := openChecked(name); err == nil {
		return r, nil
	}
	fetched := index.file
	if fetched == "" {
		fetched = name + ".download"
		if err := l.fetch(ctx, index, fetched); err != nil {
			return nil, err
		}
		defer os.Remove(fetched)
	}
	err := writeChecked(name, func(w io.Writer) error {
		file, err := os.Open(fetched)
		if err != nil {
			return err
		}
		defer file.Close()
		text, err := codec.NewReader(file)
		if err != nil {
			return err
		}
		defer text.Close()
		return convert(w, text)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot cache %s's %s/%s: %w", cmp.Or(index.Source, "Debian"), index.Suite, index.Path, err)
	}
	return openChecked(name)
}

// A mismatchError means that the mirror does not have what its Release file lists.
type mismatchError struct {
	index Index
	cause error
}

func (e *mismatchError) Unwrap() error { return e.cause }

func (e *mismatchError) Error() string {
	problem := "is not the file that its signed Release lists"
	if errors.Is(e.cause, download.ErrNotFound) {
		problem = "is missing, though its signed Release lists it"
	}
	remedy := "try again later, or name another --mirror"
	if e.index.Contents {
		remedy = "name another --mirror, or pass --no-contents to go on without the file check"
	}
	return fmt.Sprintf("%s %s; %s", download.Redact(e.index.release.url(e.index.Path)), problem, remedy)
}

// fetch prefers gzip, which unpacks five times as fast as xz, and by-hash, which a mirror cannot be updating.
func (l *loader) fetch(ctx context.Context, index Index, dest string) error {
	r := index.release
	mismatch := &mismatchError{index, download.ErrNotFound}
	for _, file := range []string{index.Path + ".gz", index.Path + ".xz", index.Path} {
		checksum, listed := r.checksums[file]
		if !listed {
			continue
		}
		if checksum.Size > 1<<20 && errors.Is(mismatch.cause, download.ErrNotFound) && file != index.Path {
			l.notify("fetching Debian's %s/%s (%d MB)", r.suite, file, checksum.Size/1e6)
		}
		locations := []string{file}
		if r.byHash {
			locations = []string{path.Join(path.Dir(file), "by-hash/SHA256", checksum.SHA256), file}
		}
		for _, location := range locations {
			_, err := download.File(ctx, r.url(location), dest, download.Options{SHA256: checksum.SHA256, MaxSize: checksum.Size + 1, Courier: apt.Courier()})
			switch {
			case err == nil:
				return nil
			case errors.Is(err, download.ErrChecksum) || errors.Is(err, download.ErrTooLarge):
				mismatch.cause = err
			case !errors.Is(err, download.ErrNotFound):
				return fmt.Errorf("cannot fetch Debian's %s/%s: %w", r.suite, file, err)
			}
		}
	}
	return mismatch
}
