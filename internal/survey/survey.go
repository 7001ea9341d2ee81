// Package survey reads from finished .deb files what the resolver judges them by.
package survey

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"mofedeb/internal/deb"
	"mofedeb/internal/elfinfo"
	"mofedeb/internal/progress"
	"mofedeb/resolver"
)

// Read returns the Control and Files of each package, in the order of paths.
func Read(ctx context.Context, paths []string, architecture string, report *progress.Reporter) ([]resolver.Package, error) {
	packages := make([]resolver.Package, len(paths))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var done atomic.Int64
	for i, path := range paths {
		group.Go(func() (err error) {
			if packages[i], err = readOne(ctx, path, architecture); err != nil {
				return fmt.Errorf("cannot read %s: %w", path, err)
			}
			report.Advance(done.Add(1), int64(len(paths)), "")
			return nil
		})
	}
	return packages, group.Wait()
}

func readOne(ctx context.Context, path, architecture string) (resolver.Package, error) {
	archive, err := deb.Open(path)
	if err != nil {
		return resolver.Package{}, err
	}
	defer archive.Close()
	spool, err := os.CreateTemp("", "mofedeb-elf-")
	if err != nil {
		return resolver.Package{}, err
	}
	defer spool.Close()
	os.Remove(spool.Name())

	p := resolver.Package{Control: archive.Control.String()}
	binaries := map[string]elfinfo.Facts{}
	buffered := bufio.NewReader(nil)
	err = archive.Walk(func(e deb.Entry, content io.Reader) error {
		file := resolver.File{Path: e.Path, Dir: e.Kind == deb.Directory}
		var facts elfinfo.Facts
		switch e.Kind {
		case deb.Symlink:
			file.Link = e.Link
		case deb.HardLink:
			facts = binaries[e.Link]
		case deb.Regular:
			buffered.Reset(content)
			if magic, _ := buffered.Peek(len(elfinfo.Magic)); string(magic) == elfinfo.Magic {
				size, err := io.Copy(io.NewOffsetWriter(spool, 0), buffered)
				if err != nil {
					return err
				}
				// What does not parse, or is for another machine, is data to the loader too.
				if parsed, err := elfinfo.Read(io.NewSectionReader(spool, 0, size)); err == nil && parsed.Architecture == architecture {
					facts, binaries[e.Path] = parsed, parsed
				}
			}
		}
		file.Soname, file.Needed, file.RunPath = facts.Soname, facts.Needed, facts.SearchPath()
		p.Files = append(p.Files, file)
		return ctx.Err()
	})
	return p, err
}
