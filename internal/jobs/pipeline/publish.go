package pipeline

import (
	"context"
	"encoding/json"
	"slices"

	"mofedeb/aptrepo"
	"mofedeb/internal/buildinfo"
	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/internal/jobs/sourcebuild"
	"mofedeb/repack"
)

func (b tried) publish(ctx context.Context) (_ *Result, err error) {
	// Debian has changed since that build, but its packages have now passed again.
	if b.present {
		return b.unchanged(ctx, b.build)
	}
	b.Progress.Step("Publishing to %s", b.Out)
	record := b.manifest()
	content := aptrepo.Content{Proof: proofSentences(b.proof), Trial: b.outcome}
	if content.Manifest, err = json.Marshal(record); err != nil {
		return nil, err
	}
	for _, w := range slices.Concat(b.packages, b.tool) {
		content.Packages = append(content.Packages, publishable(w))
	}
	if content.Sources, err = b.sourcePackages(ctx, content.Packages); err != nil {
		return nil, err
	}
	modules, err := prebuilt.Carry(b.repository, b.build, content.Packages)
	if err != nil {
		return nil, err
	}
	if content.Packages = append(content.Packages, modules...); len(modules) > 0 {
		b.Progress.Note("The release keeps its prebuilt modules; `mofedeb modules` makes them anew from this build's driver")
	}
	if content.Remembered, err = b.settings.Encode(b.repository); err != nil {
		return nil, err
	}
	if err := b.repository.Add(ctx, b.build, content); err != nil {
		return nil, err
	}
	return b.result(b.build, record, false)
}

// unchanged ends a build that the repository holds already.
func (b job) unchanged(ctx context.Context, build aptrepo.Build) (*Result, error) {
	record, err := manifest.Read(b.repository, build)
	if err != nil {
		return nil, err
	}
	if err := b.tryPublished(ctx, build, record); err != nil {
		return nil, err
	}
	if err := b.settings.Store(ctx, b.repository); err != nil {
		return nil, err
	}
	if _, err := b.repository.Refresh(ctx); err != nil {
		return nil, err
	}
	return b.result(build, record, true)
}

func (b job) result(build aptrepo.Build, record manifest.Manifest, unchanged bool) (*Result, error) {
	result := &Result{Manifest: record, Unchanged: unchanged, Instructions: b.repository.Instructions(b.release.Suite), Compiled: b.compiled, Options: b.Options}
	result.InstallLine = b.repository.InstallLine()
	offered, err := b.repository.Offering(build)
	if err != nil {
		return nil, err
	}
	for _, p := range offered {
		result.Offered = append(result.Offered, p.Name())
	}
	result.Trial, err = b.repository.Trial(build)
	return result, err
}

func (b proved) manifest() manifest.Manifest {
	record := manifest.Manifest{
		Format: manifest.Format, Tool: buildinfo.Version, Commit: buildinfo.Commit(), Patchelf: b.patchelf,
		Suite: b.build.Suite, Architecture: b.build.Architecture, Release: b.build.Version, Revision: b.build.Revision,
		Input: manifest.Input{
			SHA256: b.bundle.SHA256, Version: b.bundle.Version, Distribution: b.bundle.Distribution, Signed: b.bundle.Signed, Signer: b.bundle.Signer,
			Packages: b.vendorHashes(), Excluded: b.bundle.Excluded, Sources: withoutCache(b.compiled),
			CompiledFrom: b.sourceNames(), Bundles: b.bundles(), Recipes: b.book.Fingerprint(),
		},
		LeftOut: b.plan.LeftOut, Gone: b.gone, Debian: b.suite.Coverage(), Proof: b.proof,
	}
	for _, w := range b.packages {
		record.Packages = append(record.Packages, manifest.Describe(w))
	}
	return record
}

func (b input) vendorHashes() map[string]string {
	hashes := map[string]string{}
	for _, vendor := range b.bundle.Debs {
		hashes[vendor.Name] = vendor.SHA256
	}
	return hashes
}

// withoutCache takes out what depends on this machine's cache.
func withoutCache(compiled []sourcebuild.Result) []sourcebuild.Result {
	record := slices.Clone(compiled)
	for i := range record {
		record[i].Log = ""
		if record[i].OK() {
			record[i].Status = sourcebuild.Built
		}
	}
	return record
}

func publishable(written repack.Written) aptrepo.Package {
	plan := written.Plan
	p := aptrepo.Package{
		Path: written.Path, Control: written.Package.Control, Size: written.Size, SHA256: written.SHA256,
		Licence: plan.Licence.Name, Redistributable: plan.Licence.Redistributable,
	}
	if plan.Vendor != nil {
		p.VendorScripts = plan.Vendor.Scripts
	}
	for _, file := range written.Package.Files {
		if !file.Dir {
			p.Files = append(p.Files, file.Path)
		}
	}
	return p
}
