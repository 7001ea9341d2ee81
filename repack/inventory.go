// Package repack turns vendor packages into packages that install beside stock Debian.
//
// Scan reads the vendor's packages once. NewPlan decides, from those facts, the
// recipes and Debian's indexes, what each becomes. Inventory.Write carries the plan out.
package repack

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/debian/maintscript"
	"mofedeb/internal/elfinfo"
	"mofedeb/resolver"
)

// Progress is told how much of a stage is done, and which package was finished last. It may be nil.
type Progress func(done, total int64, name string)

// Inventory holds the facts of packages. One from Scan also keeps their payloads on disk until Close.
type Inventory struct {
	dir      string
	packages []*vendorPackage // by name
}

type vendorPackage struct {
	name, version string
	path          string
	control       control.Paragraph
	scripts       map[string]string   // SHA-256 by member name
	standard      map[string][]string // the steps of each script that has only standard ones
	files         []*vendorFile
	zstd          bool  // its payload is compressed with zstd
	size          int64 // of all its files
	newest        time.Time
	keptText      int // bytes in the lines of all its files
}

type vendorFile struct {
	deb.Entry
	// folded is Path with /usr merged. All rules look at this name.
	folded string
	// content is the file whose bytes this one has: itself, or a hard link's target.
	content  *vendorFile
	spooled  spooled
	conffile bool
	elf      *elfinfo.Facts
	// compiledPaths are the absolute paths among an ELF file's constants.
	compiledPaths []string
	// lines are those lines of a script or configuration file that a rule may edit.
	lines []string
	// kernelLimit is the first version of Linux that a driver is not made for, if this file says.
	kernelLimit string
}

// A payloadReader lists the files of the i-th package, and reads their facts.
type payloadReader func(ctx context.Context, i int, v *vendorPackage, archive *deb.Package, allowed *budget) error

// readPackages reads debs on all cores, and returns them sorted by name.
func readPackages(ctx context.Context, debs []string, progress Progress, read payloadReader) ([]*vendorPackage, error) {
	packages := make([]*vendorPackage, len(debs))
	sizeOf := func(i int) int64 {
		if info, err := os.Stat(debs[i]); err == nil {
			return info.Size()
		}
		return 0 // opening it reports the error
	}
	allowed := newBudget(len(debs), sizeOf)
	err := largestFirst(ctx, len(debs), sizeOf, progress, func(ctx context.Context, i int) (string, error) {
		archive, err := deb.Open(debs[i])
		if err != nil {
			return "", fmt.Errorf("cannot read %w; download the bundle again", err)
		}
		defer archive.Close()
		v := newVendorPackage(debs[i], archive)
		if err := read(ctx, i, v, archive, allowed); err != nil {
			return "", scanError(filepath.Base(v.path), v.name, err)
		}
		packages[i] = v
		return v.name, nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(packages, func(a, b *vendorPackage) int { return cmp.Compare(a.name, b.name) })
	for i := 1; i < len(packages); i++ {
		if a, b := packages[i-1], packages[i]; a.name == b.name {
			return nil, fmt.Errorf("%s and %s are both the package %s; keep one", filepath.Base(a.path), filepath.Base(b.path), a.name)
		}
	}
	return packages, nil
}

// Close removes the spooled payloads.
func (inv *Inventory) Close() error { return os.RemoveAll(inv.dir) }

// Untouched returns the packages as they were read, in the form that the resolver takes.
func (inv *Inventory) Untouched() []resolver.Package {
	var packages []resolver.Package
	for _, vendor := range inv.packages {
		described := resolver.Package{Control: vendor.control}
		for _, file := range vendor.files {
			described.Files = append(described.Files, describe(file.Entry, file.content.elf))
		}
		packages = append(packages, described)
	}
	return packages
}

func describe(entry deb.Entry, elf *elfinfo.Facts) resolver.File {
	file := resolver.File{Path: entry.Path, Dir: entry.Kind == deb.Directory}
	if entry.Kind == deb.Symlink {
		file.Link = entry.Link
	}
	if elf != nil {
		file.Soname, file.Needed, file.RunPath = elf.Soname, elf.Needed, elf.SearchPath()
		file.Versions, file.Defines = elf.Versions, elf.Defines
	}
	return file
}

// largestFirst runs count jobs on all cores. Starting with the largest keeps the cores busy to the end.
func largestFirst(ctx context.Context, count int, size func(int) int64, progress Progress, job func(context.Context, int) (string, error)) error {
	order, sizes := make([]int, count), make([]int64, count)
	var total int64
	for i := range order {
		order[i], sizes[i] = i, size(i)+1
		total += sizes[i]
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	group, ctx := errgroup.WithContext(ctx)
	// Jobs also wait, for xz and the disk. Each holds a compressor's window, so memory bounds their number.
	group.SetLimit(min(2*runtime.GOMAXPROCS(0), 12))
	var done atomic.Int64
	for _, i := range order {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			name, err := job(ctx, i)
			if err == nil && progress != nil {
				progress(done.Add(sizes[i]), total, name)
			}
			return err
		})
	}
	return group.Wait()
}

func newVendorPackage(path string, archive *deb.Package) *vendorPackage {
	vendor := &vendorPackage{
		name: archive.Control.Get("Package"), version: archive.Control.Get("Version"),
		path: path, control: archive.Control, scripts: map[string]string{}, standard: map[string][]string{},
	}
	vendor.zstd = strings.HasSuffix(archive.Payload().Name, ".zst")
	for name, content := range archive.Members {
		if deb.IsScript(name) {
			vendor.scripts[name] = fmt.Sprintf("%x", sha256.Sum256(content))
			if steps, ok := maintscript.Standard(content); ok {
				vendor.standard[name] = steps
			}
		}
	}
	return vendor
}

// listFiles records each entry of the payload, and passes it to visit with its content.
func (v *vendorPackage) listFiles(archive *deb.Package, allowed *budget, visit func(*vendorFile, io.Reader) error) error {
	conffiles := archive.Conffiles()
	byPath := map[string]*vendorFile{}
	return archive.Walk(func(entry deb.Entry, content io.Reader) error {
		if err := allowed.charge(entry); err != nil {
			return err
		}
		if earlier := byPath[entry.Path]; earlier != nil {
			if earlier.Kind == deb.Directory && entry.Kind == deb.Directory {
				return nil
			}
			return fmt.Errorf("it holds %s twice", entry.Path)
		}
		file := &vendorFile{Entry: entry, folded: fspath.Fold(entry.Path), conffile: slices.Contains(conffiles, entry.Path)}
		file.content = file
		if entry.Kind == deb.HardLink {
			target := byPath[entry.Link]
			if target == nil || target.content.Kind != deb.Regular {
				return fmt.Errorf("%s is a hard link to %s, which is not a file of the package", entry.Path, entry.Link)
			}
			file.content = target.content
		}
		byPath[entry.Path] = file
		v.files = append(v.files, file)
		v.size += entry.Size
		if entry.ModTime.After(v.newest) {
			v.newest = entry.ModTime
		}
		return visit(file, content)
	})
}
