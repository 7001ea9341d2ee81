// Package image adds a release's user space, and the Debian packages that it needs, to a container image.
// It needs no daemon and no privileges and runs nothing from the image, so it works for any architecture.
package image

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/debian/system"
	"mofedeb/internal/disk"
	"mofedeb/internal/progress"
)

// Options say what to add to which image.
type Options struct {
	Repository   string // a directory made by build
	Release      string // a version or series; empty takes the newest
	Packages     []string
	Base, Out    Location
	Architecture string // empty takes the base's, or the host's where the base has several
	// SetPath puts the vendor's commands first on the image's PATH.
	SetPath                 bool
	AllowNonRedistributable bool
	Time                    time.Time        // zero takes the base's
	Debian                  debindex.Options // its suite and architecture come from the base
	CacheLimit              int64            // of downloads, in bytes
	Progress                *progress.Reporter
}

// Result describes the image that was written.
type Result struct {
	Image        string   `json:"image"`
	Digest       string   `json:"digest"`
	Release      string   `json:"release"`
	Suite        string   `json:"suite"`
	Architecture string   `json:"architecture"`
	Ours         []string `json:"packages"`
	Debian       []string `json:"debian_packages"`
	Upgraded     []string `json:"upgraded"` // those of the two lists above that the base had in another version
	// Unconfigured packages wait for dpkg --configure -a to run their scripts.
	Unconfigured []string `json:"unconfigured"`
}

// toolPackage goes into every image, so that doctor can examine the container from inside.
const toolPackage = "mofedeb"

// A base is the image to start from.
type base struct {
	status              system.Status
	image               v1.Image
	root                *rootFS
	suite, architecture string
	installed           []*depsolve.Package
}

// Build writes the base image with one more layer.
func Build(ctx context.Context, opts Options) (*Result, error) {
	work, err := disk.NewScratch(ctx, opts.Debian.CacheDir)
	if err != nil {
		return nil, err
	}
	defer work.Close()

	opts.Progress.Step("Reading %s", opts.Base)
	b, err := readBase(ctx, opts, work.Path)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s as the base: %w", opts.Base, err)
	}
	ours, err := readRelease(ctx, opts, b)
	if err != nil {
		return nil, err
	}
	wanted, err := ours.wanted(opts.Packages)
	if err != nil {
		return nil, err
	}
	if named(ours.packages, toolPackage) != nil {
		wanted = append(slices.Clip(wanted), toolPackage)
	} else {
		opts.Progress.Warn("%s has no mofedeb package, so the image lacks doctor; build the release with --tool", ours.build)
	}
	opts.Progress.Step("Reading Debian %s", b.suite)
	opts.Debian.Suite, opts.Debian.Architecture, opts.Debian.NoContents = b.suite, b.architecture, true
	debian, err := debindex.Load(ctx, opts.Debian)
	if err != nil {
		return nil, err
	}
	added, err := plan(ctx, b.architecture, wanted, b.installed, ours.packages, debian.Packages)
	if err != nil {
		return nil, err
	}
	if restricted := ours.restricted(added); len(restricted) > 0 && opts.Out.transport == inRegistry && !opts.AllowNonRedistributable {
		return nil, fmt.Errorf("%s may not be redistributed; if the registry is private, pass --allow-non-redistributable", strings.Join(restricted, ", "))
	}
	files, cache, err := gather(ctx, opts, added, ours, debian)
	if err != nil {
		return nil, err
	}
	defer cache.Close()

	result := describe(opts, b, ours, added)
	opts.Progress.Step("Adding %d packages", len(added))
	img, err := b.extend(ctx, opts, ours.prefix(), files, added, result, work.Path)
	if err != nil {
		return nil, err
	}
	opts.Progress.Step("Writing %s", opts.Out)
	if err := opts.Out.write(ctx, img, strings.NewReplacer("+", "_", "~", "_").Replace(result.Release)); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", opts.Out, err)
	}
	digest, err := img.Digest()
	result.Digest = digest.String()
	return result, err
}

func readBase(ctx context.Context, opts Options, workDir string) (*base, error) {
	img, err := opts.Base.read(ctx, v1.Platform{OS: "linux", Architecture: cmp.Or(opts.Architecture, runtime.GOARCH)}, workDir)
	if err != nil {
		return nil, err
	}
	b := &base{image: img}
	if b.root, err = readRootFS(ctx, img); err != nil {
		return nil, err
	}
	if b.suite, err = b.root.suite(); err != nil {
		return nil, err
	}
	if b.status, err = system.ParseStatus(b.root.text[system.StatusFile]); err != nil {
		return nil, fmt.Errorf("%s: %w", system.StatusFile, err)
	}
	if b.architecture = b.status.Architecture(); b.architecture == "" {
		return nil, fmt.Errorf("it has no dpkg in %s, so what it lacks cannot be known; start from a full or slim Debian image", system.StatusFile)
	}
	if opts.Architecture != "" && opts.Architecture != b.architecture {
		return nil, fmt.Errorf("it is for %s, not %s; choose another base, or change --arch", b.architecture, opts.Architecture)
	}
	b.installed = b.status.Native(b.architecture)
	return b, nil
}

func describe(opts Options, b *base, ours *release, added []*depsolve.Package) *Result {
	result := &Result{
		Image: opts.Out.String(), Release: ours.build.Version, Suite: b.suite, Architecture: b.architecture,
		Ours: []string{}, Debian: []string{}, Upgraded: []string{},
	}
	for _, p := range added {
		if _, own := ours.files[p]; own {
			result.Ours = append(result.Ours, p.Name)
		} else {
			result.Debian = append(result.Debian, p.Name)
		}
		if named(b.installed, p.Name) != nil {
			result.Upgraded = append(result.Upgraded, p.Name)
		}
	}
	return result
}
