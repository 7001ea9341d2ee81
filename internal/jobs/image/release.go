package image

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/apt"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/disk"
	"mofedeb/internal/fetch/blobcache"
	"mofedeb/internal/fetch/download"
	"mofedeb/repack"
)

// A release is the build of ours that goes into the image.
type release struct {
	build    aptrepo.Build
	packages []*depsolve.Package
	files    map[*depsolve.Package]aptrepo.Package
}

func readRelease(ctx context.Context, opts Options, b *base) (*release, error) {
	repository, err := aptrepo.Open(ctx, opts.Repository, aptrepo.Options{})
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	matching, err := repository.Candidates(aptrepo.Selection{Suite: b.suite, Architecture: b.architecture, Release: opts.Release})
	if err != nil {
		return nil, fmt.Errorf("the base is Debian %s on %s: %w", b.suite, b.architecture, err)
	}
	if state := matching[0].State; state == aptrepo.Withdrawn || state == aptrepo.Pruned {
		return nil, fmt.Errorf("%s was %s; choose another with --release, or build it again", matching[0].Build, matching[0].State)
	}
	r := &release{build: matching[0].Build, files: map[*depsolve.Package]aptrepo.Package{}}
	published, err := repository.Packages(r.build)
	if err != nil {
		return nil, err
	}
	for _, file := range published {
		p := depsolve.FromControl(file.Control)
		r.packages, r.files[p] = append(r.packages, p), file
	}
	return r, nil
}

// wanted returns the packages asked for, or else the metapackage for the release's whole user space.
func (r *release) wanted(asked []string) ([]string, error) {
	if len(asked) > 0 {
		return asked, nil
	}
	for _, name := range []string{"mofed-all-user-only", "mofed-doca-ofed-userspace", "mofed-hpc-user-only", "mofed-basic-user-only"} {
		if named(r.packages, name) != nil {
			return []string{name}, nil
		}
	}
	return nil, fmt.Errorf("%s has no user-space metapackage; name the packages with --package", r.build)
}

// prefix is where the release's programs are, which is where its env.sh is.
func (r *release) prefix() string {
	return cmp.Or(aptrepo.PrefixIn(r.files[named(r.packages, "mofed-env")].Files), repack.DefaultPrefix)
}

func (r *release) restricted(added []*depsolve.Package) []string {
	var names []string
	for _, p := range added {
		if file, own := r.files[p]; own && !file.Redistributable {
			names = append(names, p.Name)
		}
	}
	return names
}

// gather returns a verified file for each package. Debian's stay in the cache until it is closed.
func gather(ctx context.Context, opts Options, added []*depsolve.Package, ours *release, debian *debindex.Archive) (files []string, cache *blobcache.Cache, err error) {
	var needed []*depsolve.Package
	for _, p := range added {
		file, own := ours.files[p]
		if !own {
			needed = append(needed, p)
			continue
		}
		if digest, err := disk.SHA256(file.Path); err != nil || digest != file.SHA256 {
			return nil, nil, fmt.Errorf("%s is missing or damaged; run mofedeb repo verify", file.Path)
		}
		files = append(files, file.Path)
	}
	cache, err = blobcache.Open(ctx, filepath.Join(opts.Debian.CacheDir, "downloads"), opts.CacheLimit)
	if err != nil {
		return nil, nil, err
	}
	fetched, err := fetch(ctx, opts, cache, needed, debian)
	if err != nil {
		cache.Close()
		var names []string
		for _, p := range needed {
			names = append(names, p.Name)
		}
		return nil, nil, fmt.Errorf("%w; try again, or use a base that has %s", err, strings.Join(names, ", "))
	}
	return append(fetched, files...), cache, nil
}

func fetch(ctx context.Context, opts Options, cache *blobcache.Cache, needed []*depsolve.Package, debian *debindex.Archive) ([]string, error) {
	if len(needed) == 0 {
		return nil, nil
	}
	opts.Progress.Step("Downloading %d packages from Debian", len(needed))
	downloads, err := debian.Locate(ctx, needed)
	if err != nil {
		return nil, err
	}
	files := make([]string, len(needed))
	var finished atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, d := range downloads {
		group.Go(func() error {
			blob, err := cache.Fetch(ctx, d.URL, download.Options{SHA256: d.SHA256, MaxSize: d.Size, Courier: apt.Courier()})
			files[i] = blob.Path
			opts.Progress.Advance(finished.Add(1), int64(len(needed)), needed[i].Name)
			return err
		})
	}
	return files, group.Wait()
}
