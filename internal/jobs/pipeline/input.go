package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"mofedeb/internal/bundle"
	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/jobs/sourcebuild"
	"mofedeb/recipes"
	"mofedeb/repack"
	"mofedeb/resolver"
)

// input is all that a build reads besides the repository.
type input struct {
	Options  // with the architecture and the tool's executable filled in
	book     *recipes.Book
	patchelf string
	// bundle is the whole release: the debs of the binary bundle, and those that were compiled.
	bundle   bundle.Bundle
	compiled []sourcebuild.Result
	opened   []*bundle.Bundle
	// suite is read before a compile, which a bad index would waste, or else during the scan.
	suite *resolver.Suite
}

func (o Options) read(ctx context.Context) (in input, err error) {
	if err := o.checkArchive(); err != nil {
		return in, err
	}
	if in.book, err = recipes.Load(o.RecipeDirs...); err != nil {
		return in, err
	}
	for _, warning := range in.book.Warnings() {
		o.Progress.Warn("%s", warning)
	}
	if in.patchelf, err = repack.PatchelfVersion(ctx); err != nil {
		return in, err
	}
	defer func() {
		if err != nil {
			in.close()
		}
	}()
	if in.opened, err = o.openBundles(ctx); err != nil {
		return in, err
	}
	release, err := join(in.opened)
	if err != nil {
		return in, err
	}
	for _, warning := range release.Warnings {
		o.Progress.Warn("%s", warning)
	}
	in.Options = o
	in.Debian.Architecture = cmp.Or(o.Debian.Architecture, release.Architecture, runtime.GOARCH)
	if o.Trial != nil {
		if err := o.Trial.Check(in.Debian.Architecture); err != nil {
			return in, err
		}
	}
	if in.Tool.Executable, err = o.Tool.choose(in.Debian.Architecture, o.Progress); err != nil {
		return in, err
	}
	if o.Compile.CUDA && len(release.Sources) > 0 {
		in.book = in.book.WithCUDA()
	}
	if len(release.Sources) > 0 {
		if in.suite, err = resolver.Load(ctx, in.Debian); err != nil {
			return in, err
		}
	}
	in.bundle, in.compiled, err = in.compile(ctx, release)
	return in, err
}

func (b input) close() {
	for _, opened := range b.opened {
		opened.Close()
	}
}

// openBundles returns those that it opened even if it fails.
func (o Options) openBundles(ctx context.Context) ([]*bundle.Bundle, error) {
	options := o.Input
	options.Suite, options.Architecture, options.CacheDir, options.Progress = o.Debian.Suite, o.Debian.Architecture, o.Debian.CacheDir, o.Progress
	first, err := bundle.Open(ctx, o.Bundle, options)
	if err != nil {
		return nil, err
	}
	if o.Companion == "" {
		return []*bundle.Bundle{first}, nil
	}
	options.SHA256 = "" // it is that of the first
	second, err := bundle.Open(ctx, o.Companion, options)
	if err != nil {
		return []*bundle.Bundle{first}, err
	}
	return []*bundle.Bundle{first, second}, nil
}

// join makes one release of one bundle, or of the debs of one and the sources of another.
func join(opened []*bundle.Bundle) (bundle.Bundle, error) {
	if len(opened) == 1 {
		return *opened[0], nil
	}
	binary, source := *opened[0], *opened[1]
	if len(binary.Debs) == 0 {
		binary, source = source, binary
	}
	if len(binary.Debs) == 0 || len(source.Debs) > 0 {
		return binary, fmt.Errorf("%s and %s are not one source bundle and one binary bundle; build each by itself", binary.Origin, source.Origin)
	}
	release, _, _ := strings.Cut(binary.Version, "+")
	switch {
	case binary.Series == bundle.LocalSeries:
		binary.Version, binary.Series = source.Version, source.Series
	case source.Series != bundle.LocalSeries && source.Version != release:
		return binary, fmt.Errorf("%s is release %s, but %s is %s; give two bundles of one release", binary.Origin, release, source.Origin, source.Version)
	}
	if !source.Signed {
		binary.Signed, binary.Signer = false, ""
	}
	binary.Sources, binary.Warnings = source.Sources, slices.Concat(binary.Warnings, source.Warnings)
	return binary, nil
}

// bundles describes each bundle by itself, the binary one first.
func (b input) bundles() (records []manifest.Bundle) {
	for _, opened := range b.opened {
		record := manifest.Bundle{Kind: "binary", SHA256: opened.SHA256, Distribution: opened.Distribution, Signed: opened.Signed, Signer: opened.Signer}
		if len(opened.Debs) == 0 {
			record.Kind = "source"
		}
		records = append(records, record)
	}
	slices.SortFunc(records, func(a, b manifest.Bundle) int { return cmp.Compare(a.Kind, b.Kind) })
	return records
}
