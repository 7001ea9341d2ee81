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

	"mofedeb/internal/bundle"
	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/disk"
	"mofedeb/internal/jobs/sourcebuild"
)

// compile builds the sources of a release. It returns the release with their packages, in place of any debs with the same names.
func (b input) compile(ctx context.Context, release bundle.Bundle) (bundle.Bundle, []sourcebuild.Result, error) {
	o := b.Compile
	if len(release.Sources) == 0 && len(release.Debs) > 0 {
		if given := b.settings.Given; given("only") && len(o.Only) > 0 || given("build-dep") && len(o.BuildDepends) > 0 || given("build-env") && len(o.Env) > 0 || o.Rebuild {
			return release, nil, fmt.Errorf("--only, --build-dep, --build-env and --rebuild are for a source bundle, and %s holds binary packages; choose among those with --exclude", release.Origin)
		}
		return release, nil, b.withoutCUDA(release)
	}
	cache := b.Debian.CacheDir
	if cache == "" {
		return release, nil, errors.New("a source bundle needs a cache directory")
	}
	o.Tarballs, o.Suite, o.Arch, o.Exclude = release.Sources, b.Debian.Suite, b.Debian.Architecture, b.Input.Exclude
	o.Recipes = b.book
	o.CacheDir, o.CacheLimit, o.Progress = filepath.Join(cache, "builds"), b.Input.CacheLimit, b.Progress
	o.Store = func() (*chroot.Store, error) {
		return chroot.Open(ctx, cache, b.Debian.Mirror, b.Debian.AptSources...)
	}
	o.Catalogue = func() (sourcebuild.Catalogue, error) { return b.suite, nil }
	compiled, err := sourcebuild.Build(ctx, o)
	if err != nil {
		return release, nil, err
	}
	release.Debs = slices.Clone(release.Debs)
	var failures []string
	for _, result := range compiled {
		if result.Faulty() {
			failures = append(failures, result.String())
		}
		release.Excluded = slices.Concat(release.Excluded, result.Excluded)
		for _, path := range result.Debs {
			built, err := describeDeb(path)
			if err != nil {
				return release, nil, fmt.Errorf("%w; pass --rebuild", err)
			}
			release.Debs = append(slices.DeleteFunc(release.Debs, func(d bundle.Deb) bool { return d.Name == built.Name }), built)
		}
	}
	slices.SortFunc(release.Debs, func(a, b bundle.Deb) int { return cmp.Compare(a.Name, b.Name) })
	release.Excluded = slices.Compact(slices.Sorted(slices.Values(release.Excluded)))
	switch {
	case len(failures) > 0:
		return release, nil, fmt.Errorf("not every source was built, so nothing is published:\n  %s\n"+
			"--build-dep adds a build dependency that the vendor forgot, and --exclude goes without a source or a package", strings.Join(failures, "\n  "))
	case len(release.Debs) == 0:
		return release, nil, errors.New("--exclude leaves nothing to build")
	}
	return release, compiled, nil
}

// withoutCUDA answers --cuda for a binary bundle: an error if the user gave it, and a warning if the repository remembered it.
func (b input) withoutCUDA(release bundle.Bundle) error {
	switch {
	case b.Compile.CUDA && b.settings.Given("cuda"):
		return fmt.Errorf("--cuda compiles sources, and %s holds binary packages; add the source bundle of its release as a second argument", release.Origin)
	case b.Compile.CUDA:
		b.Progress.Warn("the repository remembers --cuda, but this release gets no mofed-cuda without its source bundle")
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
	sum, err := disk.SHA256(path)
	return bundle.Deb{
		Name: pkg.Control.Get("Package"), Version: pkg.Control.Get("Version"), Architecture: pkg.Control.Get("Architecture"),
		Path: path, SHA256: sum, Size: info.Size(),
	}, err
}
