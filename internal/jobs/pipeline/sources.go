package pipeline

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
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
	keyring, err := b.repository.KeyringPackage()
	if err != nil {
		return nil, err
	}
	packages = append(slices.Clone(packages), keyring)
	// A compiled source has all its debs; any other has one.
	type unit struct {
		inputs     []sourcepkg.Input
		restricted bool
	}
	var units []*unit
	bySource := map[string]*unit{}
	for _, p := range packages {
		input, err := b.sourceInput(p)
		if err != nil {
			return nil, err
		}
		result, compiled := b.compiledFrom(input.VendorDeb)
		if !compiled || bySource[result.Source] == nil {
			bySource[result.Source] = &unit{}
			units = append(units, bySource[result.Source])
		}
		u := bySource[result.Source]
		u.inputs, u.restricted = append(u.inputs, input), u.restricted || !p.Redistributable
	}
	b.Progress.Step("Writing %d source packages", len(units))
	sources := make([]aptrepo.Source, len(units))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, u := range units {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			out, err := b.writeSource(filepath.Join(b.workDir, fmt.Sprint("source-", i)), u.inputs)
			// dput wants all that a .changes lists in its directory, the debs included.
			sources[i] = aptrepo.Source{DSC: out.DSC, Extra: append(out.Debs, out.Changes), Redistributable: !u.restricted}
			return err
		})
	}
	return sources, group.Wait()
}

func (b planned) writeSource(dir string, inputs []sourcepkg.Input) (sourcepkg.Output, error) {
	if result, compiled := b.compiledFrom(inputs[0].VendorDeb); compiled {
		return sourcepkg.WriteCompiled(dir, b.compiledSource(result, inputs))
	}
	return sourcepkg.Write(dir, inputs[0])
}

func (b written) sourceInput(p aptrepo.Package) (input sourcepkg.Input, err error) {
	input = sourcepkg.Input{Deb: p.Path, Licence: p.Licence, Suite: b.build.Suite}
	i := slices.IndexFunc(b.packages, func(w repack.Written) bool { return w.Path == p.Path })
	if i < 0 {
		return input, nil
	}
	input.Watch = watchFor(b.build.Version)
	if vendor := b.packages[i].Plan.Vendor; vendor != nil {
		input.VendorDeb = b.bundle.Debs[slices.IndexFunc(b.bundle.Debs, func(d bundle.Deb) bool { return d.Name == vendor.Name })].Path
		input.Plan, err = json.Marshal(b.packages[i].Plan)
	}
	return input, err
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

// Rebuild makes the debs of the unpacked source package in dir, and puts them in outDir.
func Rebuild(ctx context.Context, dir, outDir string) (sourcepkg.Rebuilt, error) {
	return sourcepkg.Rebuild(ctx, dir, outDir, func(text json.RawMessage, vendorDeb string, out io.Writer) error {
		var plan repack.PackagePlan
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&plan); err != nil {
			return fmt.Errorf("its plan is damaged, or needs a newer mofedeb: %w", err)
		}
		plan, err := withDebugFilesOf(vendorDeb, plan)
		if err != nil {
			return err
		}
		workDir, err := os.MkdirTemp(outDir, ".mofedeb-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(workDir)
		inventory, err := repack.Scan(ctx, []string{vendorDeb}, workDir, nil)
		if err != nil {
			return err
		}
		written, err := inventory.WriteRendered(ctx, []repack.PackagePlan{plan}, workDir, nil)
		if err != nil {
			return err
		}
		built, err := os.Open(written[0].Path)
		if err != nil {
			return err
		}
		defer built.Close()
		_, err = io.Copy(out, built)
		return err
	})
}
