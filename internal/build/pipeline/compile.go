package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mofedeb/internal/build/sourcebuild"
	"mofedeb/internal/bundle"
	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/mirror"
	"mofedeb/internal/disk/filehash"
)

// addCompanion opens the second bundle, if there is one, and makes one release of
// the two. b.bundle then has the debs of one and the sources of the other.
func (b *build) addCompanion(ctx context.Context, input bundle.Options) (err error) {
	if b.Companion == "" {
		return nil
	}
	input.SHA256 = "" // it is that of the first
	if b.companion, err = bundle.Open(ctx, b.Companion, input); err != nil {
		return err
	}
	if len(b.bundle.Debs) == 0 {
		b.bundle, b.companion = b.companion, b.bundle
	}
	binary, source := b.bundle, b.companion
	if len(binary.Debs) == 0 || len(source.Debs) > 0 {
		return fmt.Errorf("%s and %s are not one source bundle and one binary bundle; build each by itself", binary.Origin, source.Origin)
	}
	release, _, _ := strings.Cut(binary.Version, "+")
	switch {
	case binary.Series == bundle.LocalSeries:
		binary.Version, binary.Series = source.Version, source.Series
	case source.Series != bundle.LocalSeries && source.Version != release:
		return fmt.Errorf("%s is release %s, but %s is %s; give two bundles of one release", binary.Origin, release, source.Origin, source.Version)
	}
	binary.Signed = binary.Signed && source.Signed
	binary.Sources, binary.Warnings = source.Sources, append(binary.Warnings, source.Warnings...)
	return nil
}

func (b *build) closeBundles() {
	for _, opened := range []*bundle.Bundle{b.bundle, b.companion} {
		if opened != nil {
			opened.Close()
		}
	}
}

// compile builds the bundle's sources. Their packages join its debs, in place of any with the same names.
func (b *build) compile(ctx context.Context) (err error) {
	o := b.Compile
	if len(b.bundle.Sources) == 0 && len(b.bundle.Debs) > 0 {
		if len(o.Only)+len(o.BuildDepends)+len(o.Env) > 0 || o.Rebuild {
			return fmt.Errorf("--only, --build-dep, --build-env and --rebuild are for a source bundle, and %s holds binary packages; choose among those with --exclude", b.bundle.Origin)
		}
		return nil
	}
	cache := b.Debian.CacheDir
	if cache == "" {
		return errors.New("a source bundle needs a cache directory")
	}
	o.Tarballs, o.Suite, o.Arch, o.Exclude = b.bundle.Sources, b.Debian.Suite, b.Debian.Architecture, b.Input.Exclude
	o.CacheDir, o.CacheLimit, o.Progress = filepath.Join(cache, "builds"), b.Input.CacheLimit, b.Progress
	o.Store = func() (*chroot.Store, error) {
		mirrors, err := mirror.Choose(b.Debian.Mirror)
		if err != nil {
			return nil, err
		}
		return chroot.Open(ctx, filepath.Join(cache, "chroot"), mirrors)
	}
	if b.compiled, err = sourcebuild.Build(ctx, o); err != nil {
		return err
	}
	var failures []string
	for _, result := range b.compiled {
		if !result.OK() {
			failures = append(failures, result.String())
		}
		b.bundle.Excluded = append(b.bundle.Excluded, result.Excluded...)
		for _, path := range result.Debs {
			built, err := describeDeb(path)
			if err != nil {
				return fmt.Errorf("%w; pass --rebuild", err)
			}
			b.bundle.Debs = append(slices.DeleteFunc(b.bundle.Debs, func(d bundle.Deb) bool { return d.Name == built.Name }), built)
		}
	}
	slices.SortFunc(b.bundle.Debs, func(a, b bundle.Deb) int { return cmp.Compare(a.Name, b.Name) })
	b.bundle.Excluded = slices.Compact(slices.Sorted(slices.Values(b.bundle.Excluded)))
	b.Repack.Excluded = b.bundle.Excluded
	switch list := "\n  " + strings.Join(failures, "\n  "); {
	case len(failures) > 0 && len(b.bundle.Debs) == 0:
		return errors.New("no source was built; --build-dep adds a build dependency that the vendor forgot:" + list)
	case len(failures) > 0 && b.Strict:
		return errors.New("--strict refuses this build:" + list)
	case len(b.bundle.Debs) == 0:
		return errors.New("--exclude leaves nothing to build")
	}
	return nil
}

func describeDeb(path string) (bundle.Deb, error) {
	pkg, err := deb.Open(path)
	if err != nil {
		return bundle.Deb{}, err
	}
	defer pkg.Close()
	info, err := os.Stat(path)
	if err != nil {
		return bundle.Deb{}, err
	}
	sum, err := filehash.SHA256(path)
	return bundle.Deb{
		Name: pkg.Control.Get("Package"), Version: pkg.Control.Get("Version"), Architecture: pkg.Control.Get("Architecture"),
		Path: path, SHA256: sum, Size: info.Size(),
	}, err
}

// compiledRecord is b.compiled without what depends on this machine's cache.
func (b *build) compiledRecord() []sourcebuild.Result {
	record := slices.Clone(b.compiled)
	for i := range record {
		record[i].Log = ""
		if record[i].OK() {
			record[i].Status = sourcebuild.Built
		}
	}
	return record
}
