// Package inspect says what a bundle holds, what a build would make of it, and
// what installing it untouched would break.
package inspect

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"mofedeb/internal/bundle"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/progress"
	"mofedeb/recipes"
	"mofedeb/repack"
	"mofedeb/resolver"
)

// Options says what to inspect, and for which Debian.
type Options struct {
	Bundle     string
	Debian     debindex.Options // without an architecture, the bundle's is taken
	Input      bundle.Options
	RecipeDirs []string
	With       []string
	Progress   *progress.Reporter
}

// Report is what was found.
type Report struct {
	Version      string    `json:"version"`
	Distribution string    `json:"distribution,omitempty"`
	Suite        string    `json:"suite"`
	Architecture string    `json:"architecture"`
	SHA256       string    `json:"sha256"`
	Signer       string    `json:"signer,omitempty"` // absent for an unsigned bundle
	Packages     []Package `json:"packages"`
	Generated    []string  `json:"generated"` // packages that a build adds
	Excluded     []string  `json:"excluded,omitempty"`
	// Untouched is what installing the vendor's packages as they are would do.
	Untouched *resolver.Impact `json:"untouched"`
}

// Package is a vendor package, and what a build would do with it.
type Package struct {
	Name    string          `json:"name"`
	Version string          `json:"version"`
	Licence recipes.Licence `json:"licence"`
	Becomes string          `json:"becomes,omitempty"`
	LeftOut string          `json:"left_out,omitempty"` // the reason
	Moved   int             `json:"files_moved"`
	Edited  int             `json:"files_edited"`
	Changes []repack.Change `json:"changes,omitempty"`
}

// Run inspects a bundle. It writes only to the cache.
func Run(ctx context.Context, options Options) (*Report, error) {
	book, err := recipes.Load(options.RecipeDirs...)
	if err != nil {
		return nil, err
	}
	input, debian := options.Input, options.Debian
	input.Suite, input.Architecture, input.CacheDir, input.Progress = debian.Suite, debian.Architecture, debian.CacheDir, options.Progress
	release, err := bundle.Open(ctx, options.Bundle, input)
	if err != nil {
		return nil, err
	}
	defer release.Close()
	for _, warning := range append(book.Warnings(), release.Warnings...) {
		options.Progress.Warn("%s", warning)
	}
	paths, err := debPaths(release)
	if err != nil {
		return nil, err
	}

	debian.Architecture = cmp.Or(debian.Architecture, release.Architecture, runtime.GOARCH)
	suite, err := resolver.Load(ctx, debian)
	if err != nil {
		return nil, err
	}
	options.Progress.Step("Scanning %d packages", len(paths))
	inventory, err := repack.Describe(ctx, paths, options.Progress.Advance)
	if err != nil {
		return nil, err
	}
	plan, err := repack.NewPlan(ctx, inventory, book, suite, repack.Options{Release: release.Version, Excluded: release.Excluded})
	if err != nil {
		return nil, err
	}
	report := &Report{
		Version: release.Version, Distribution: release.Distribution, Suite: suite.Name(), Architecture: suite.Architecture(),
		SHA256: release.SHA256, Signer: release.Signer, Excluded: release.Excluded, Generated: []string{},
	}
	report.describe(plan)
	if report.Untouched, err = suite.Impact(ctx, inventory.Untouched(), options.With); err != nil {
		return nil, err
	}
	if len(release.Excluded) > 0 {
		report.Untouched.Notes = append(report.Untouched.Notes, "excluded packages count as absent, so those that need them cannot be installed")
	}
	return report, nil
}

func debPaths(release *bundle.Bundle) ([]string, error) {
	if len(release.Debs) == 0 {
		return nil, fmt.Errorf("%s holds %d source tarballs and no packages; build it, and run mofedeb check on the result", release.Origin, len(release.Sources))
	}
	var paths []string
	for _, vendor := range release.Debs {
		paths = append(paths, vendor.Path)
	}
	return paths, nil
}

func (r *Report) describe(plan *repack.Plan) {
	for _, planned := range plan.Packages {
		if planned.Vendor == nil {
			r.Generated = append(r.Generated, planned.Name)
			continue
		}
		p := Package{Name: planned.Vendor.Name, Version: planned.Vendor.Version, Licence: planned.Licence, Becomes: planned.Name, Changes: planned.Changes}
		for _, file := range planned.Files {
			if file.From == "" {
				continue
			}
			if file.From != file.Path {
				p.Moved++
			}
			if file.Edited() {
				p.Edited++
			}
		}
		r.Packages = append(r.Packages, p)
	}
	for _, out := range plan.LeftOut {
		r.Packages = append(r.Packages, Package{Name: out.Vendor, Version: out.Version, Licence: out.Licence, LeftOut: out.Reason})
	}
	slices.SortFunc(r.Packages, func(a, b Package) int { return cmp.Compare(a.Name, b.Name) })
}
