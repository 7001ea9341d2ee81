package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"mofedeb/aptrepo"
	"mofedeb/internal/bundle"
	"mofedeb/internal/bundle/upstream"
	"mofedeb/internal/jobs/sourcepkg"
	"mofedeb/repack"
)

// sourcePackages writes one for each package to publish, and for the keyring, if they were asked for.
func (b written) sourcePackages(ctx context.Context, packages []aptrepo.Package) ([]aptrepo.Source, error) {
	if !b.Sources {
		return nil, nil
	}
	others, kept, err := b.unplannedSources(packages[len(b.packages):])
	if err != nil {
		return nil, err
	}
	inputs := append(b.plannedSources(), others...)
	b.Progress.Step("Writing %d source packages", len(inputs))
	sources := make([]aptrepo.Source, len(inputs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, input := range inputs {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			out, err := sourcepkg.Write(filepath.Join(b.workDir, fmt.Sprint("source-", i)), *input)
			// dput wants all that a .changes lists in its directory, the debs included.
			sources[i] = aptrepo.Source{DSC: out.DSC, Extra: append(out.Listed, out.Uploads...), Redistributable: input.Redistributable}
			return err
		})
	}
	err = group.Wait()
	return append(sources, kept...), err
}

func (b job) prefix() string {
	return strings.TrimSuffix(cmp.Or(b.Repack.Prefix, repack.DefaultPrefix), "/")
}

func (b job) newSource(licence string) *sourcepkg.Input {
	return &sourcepkg.Input{Licence: licence, Redistributable: true, Suite: b.release.Suite, Architecture: b.release.Architecture, Prefix: b.prefix()}
}

// plannedSources has one for all the debs of a compiled source, and one for each other deb.
func (b written) plannedSources() (inputs []*sourcepkg.Input) {
	shared := map[string]*sourcepkg.Input{}
	for i, w := range b.packages {
		deb := sourcepkg.Deb{Path: w.Path}
		if vendor := w.Plan.Vendor; vendor != nil {
			deb.VendorDeb = b.bundle.Debs[slices.IndexFunc(b.bundle.Debs, func(d bundle.Deb) bool { return d.Name == vendor.Name })].Path
			deb.Plan, deb.Libraries = w.Plan, b.plan.Packages[i].Libraries
		}
		result, compiled := b.compiledFrom(deb.VendorDeb)
		input := shared[result.Source]
		if input == nil {
			input = b.newSource(w.Plan.Licence.Name)
			input.Watch, inputs = watchFor(b.build.Version), append(inputs, input)
		}
		if compiled {
			input.Compiled, shared[result.Source] = b.compiledSource(result), input
		}
		input.Debs, input.Redistributable = append(input.Debs, deb), input.Redistributable && w.Plan.Licence.Redistributable
	}
	return inputs
}

// unplannedSources are those of the keyring and the tool. Their versions outlast a build, so one that is published is kept.
func (b written) unplannedSources(tool []aptrepo.Package) (inputs []*sourcepkg.Input, kept []aptrepo.Source, err error) {
	keyring, err := b.repository.KeyringPackage()
	if err != nil {
		return nil, nil, err
	}
	packages := []aptrepo.Package{keyring}
	// The archive takes the source that `make dsc` writes, and no executable.
	if !b.forArchive() {
		packages = append(packages, tool...)
	}
	published, err := b.repository.PublishedSources(b.release.Suite)
	for _, p := range packages {
		if source, found := published[[2]string{p.Name(), p.Control.Get("Version")}]; !found {
			input := b.newSource(p.Licence)
			input.Debs, inputs = []sourcepkg.Deb{{Path: p.Path}}, append(inputs, input)
		} else if source.DSC != "" {
			kept = append(kept, source)
		}
	}
	return inputs, kept, err
}

// watchFor names NVIDIA's own site even if the bundle came from a mirror, whose URL may be private.
func watchFor(release string) sourcepkg.Watch {
	if _, doca, found := strings.Cut(release, "+doca"); found {
		// The listing has 3.2.2 or 3.2.2-035000; a build number must not look newer than itself.
		parts := strings.SplitN(doca, ".", 4)
		if len(parts) == 4 {
			doca = strings.Join(parts[:3], ".") + "-" + parts[3]
		}
		return sourcepkg.Watch{Listing: upstream.DefaultURL + "/doca/", Release: doca}
	}
	return sourcepkg.Watch{Listing: upstream.DefaultURL + "/mlnx_ofed/", Release: release}
}
