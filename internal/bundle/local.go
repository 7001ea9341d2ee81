package bundle

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"mofedeb/internal/bundle/unpack"
	"mofedeb/internal/disk"
)

// localRepository is a flat repository in directory dir of a tree.
type localRepository struct {
	layout *layout
	dir    string
	onDisk string // the tree's directory, unless it came from an archive
}

func (l localRepository) read(_ context.Context, name string) ([]byte, error) {
	return l.layout.read(path.Join(l.dir, name), maxIndexSize)
}

func (l localRepository) keys(_ context.Context, yield func([]byte) bool) {
	for _, name := range l.layout.filter(mayBeKey) {
		if data, err := l.layout.read(name, maxKeySize); err == nil && !yield(data) {
			return
		}
	}
	if l.onDisk == "" {
		return
	}
	for _, up := range []string{"/../", "/../../"} { // the user may have named DEBS or DEBS/UPSTREAM_LIBS
		if data, err := os.ReadFile(l.onDisk + up + "RPM-GPG-KEY-Mellanox"); err == nil && !yield(data) {
			return
		}
	}
}

func mayBeKey(name string) bool {
	base := strings.ToLower(path.Base(name))
	return strings.Contains(base, "key") || slices.Contains([]string{".gpg", ".asc", ".pub"}, path.Ext(base))
}

// readIndexed takes the packages that a signed index lists, and reports all that are changed or missing at once.
func (r *reader) readIndexed(ctx context.Context, files localRepository, release []byte, e evidence) error {
	listed, err := r.followRelease(ctx, files, release)
	if err != nil {
		return err
	}
	if err := r.choose(listed, e); err != nil {
		return err
	}
	f := finder{layout: files.layout, dir: files.dir, names: current(files.layout.tree.Names())}
	var bad faults
	err = r.eachDeb(ctx, "Verifying", runtime.GOMAXPROCS(0), func(_ context.Context, d *Deb) error {
		file, present, err := f.find(*d)
		if file == "" {
			bad.add(*d, present)
		}
		d.Path = file
		return err
	})
	if err != nil {
		return err
	}
	if err := bad.report(r); err != nil {
		return err
	}
	r.warnOfUnlisted(files.layout, listed)
	return nil
}

func (r *reader) warnOfUnlisted(l *layout, listed []Deb) {
	sizes, bases := map[int64]bool{}, map[string]bool{}
	for _, d := range listed {
		sizes[d.Size], bases[path.Base(d.Path)] = true, true
	}
	for _, name := range current(l.ofKind(unpack.Deb)) {
		project, _, _ := strings.Cut(path.Base(name), "_")
		if !sizes[l.tree[name].Size] && !bases[path.Base(name)] && !r.excludes(project) {
			r.warn("%s is not in the signed index, and is left out", name)
		}
	}
}

// eachDeb runs work on the chosen packages in parallel.
func (r *reader) eachDeb(ctx context.Context, verb string, parallel int, work func(context.Context, *Deb) error) error {
	var total int64
	for _, d := range r.Debs {
		total += d.Size
	}
	r.opts.Progress.Step("%s %d packages (%d MiB)", verb, len(r.Debs), total>>20)
	var done atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i := range r.Debs {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			d := &r.Debs[i]
			err := work(ctx, d)
			r.opts.Progress.Advance(done.Add(d.Size), total, d.Name)
			return err
		})
	}
	return group.Wait()
}

// A finder locates the files of an index by their content, since Windows, macOS and ISO images change names and lose symlinks.
type finder struct {
	*layout
	dir     string
	names   []string
	digests sync.Map // by path
}

// find returns the path of the file with the right bytes. If there is none, present says whether one has the right name.
func (f *finder) find(d Deb) (file string, present bool, err error) {
	expected := path.Join(f.dir, d.Path)
	for _, name := range slices.Concat([]string{expected}, f.names) {
		candidate, found := f.tree[name]
		present = present || found && filepath.Base(candidate.Path) == path.Base(expected)
		if !found || candidate.Size != d.Size {
			continue
		}
		digest, known := f.digests.Load(candidate.Path)
		if !known {
			if digest, err = disk.SHA256(candidate.Path); err != nil {
				return "", true, err
			}
			f.digests.Store(candidate.Path, digest)
		}
		if digest == d.SHA256 {
			return candidate.Path, true, nil
		}
	}
	return "", present, nil
}
