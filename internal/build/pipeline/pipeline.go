// Package pipeline joins the stages of a build: read the bundle, scan, plan, rewrite, prove, publish.
package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"mofedeb/aptrepo"
	"mofedeb/internal/build/sourcebuild"
	"mofedeb/internal/bundle"
	"mofedeb/internal/progress"
	"mofedeb/recipes"
	"mofedeb/repack"
	"mofedeb/resolver"
)

// Options describe one build.
type Options struct {
	Bundle string // a path, a URL or a short name
	// Companion is a second bundle of the same release, so that one holds sources and the other debs.
	Companion string
	Out       string // the repository's directory
	// Release, such as 24.10-1.1.4.0, takes the place of the version that the bundle gives.
	Release string
	// Debian names the suite. Without an architecture, the bundle's is taken.
	Debian resolver.Source
	// Input takes its suite, architecture, cache and progress from the other options.
	Input bundle.Options
	// Repack takes its release, revision, exclusions and time from the build.
	Repack     repack.Options
	RecipeDirs []string
	// With names the Debian packages to prove against; nil means the default ones.
	With []string
	// Strict fails the build if a package cannot be installed, or a script is dropped.
	Strict bool
	// Compile holds the user's choices for a source bundle; the rest comes from the other options.
	Compile sourcebuild.Options
	// Sources also publishes a source package for each package.
	Sources             bool
	RedistributableOnly bool
	Tool                Tool
	Repository          aptrepo.Options
	Progress            *progress.Reporter
}

// Result is what a build published.
type Result struct {
	Manifest
	// Unchanged is true if the repository held this very build already.
	Unchanged bool `json:"unchanged"`
	// Instructions are the shell lines that add the repository to a node.
	Instructions string `json:"instructions"`
	// Compiled says how this run's sources fared, and where their logs are.
	Compiled []sourcebuild.Result `json:"compiled,omitempty"`
}

// build holds what the stages hand to each other.
type build struct {
	Options
	book       *recipes.Book
	patchelf   string
	bundle     *bundle.Bundle
	companion  *bundle.Bundle
	compiled   []sourcebuild.Result
	repository *aptrepo.Repository
	release    aptrepo.Build
	workDir    string
	suite      *resolver.Suite
	inventory  *repack.Inventory
	tool       []repack.Written // the mofedeb package, if there is one
}

// Build turns a bundle into a release of the repository. If it fails, the repository stays as it was.
func Build(ctx context.Context, options Options) (*Result, error) {
	b := &build{Options: options}
	result, err := b.run(ctx)
	if result != nil {
		result.Compiled = b.compiled
	}
	if errors.Is(err, syscall.ENOSPC) && !isExplained(err) {
		err = fmt.Errorf("the disk is full (%w); free some space, about eight times the bundle's size, and run again", err)
	}
	return result, err
}

func (b *build) run(ctx context.Context) (result *Result, err error) {
	if b.book, err = recipes.Load(b.RecipeDirs...); err != nil {
		return nil, err
	}
	if b.patchelf, err = repack.PatchelfVersion(ctx); err != nil {
		return nil, err
	}
	defer b.closeBundles()
	if err := b.openBundle(ctx); err != nil {
		return nil, err
	}
	if err := b.chooseTool(); err != nil {
		return nil, err
	}
	if err := b.compile(ctx); err != nil {
		return nil, err
	}
	b.Repository.Create = true
	if b.repository, err = aptrepo.Open(ctx, b.Out, b.Repository); err != nil {
		return nil, err
	}
	defer b.repository.Close()
	if b.workDir, err = b.repository.TempDir(); err != nil {
		return nil, err
	}
	b.nameRelease()
	if known, err := b.recall(ctx); err != nil {
		return nil, err
	} else if known {
		return b.unchanged(ctx)
	}
	if err := b.scan(ctx); err != nil {
		return nil, err
	}
	return b.repackAndPublish(ctx)
}

func (b *build) openBundle(ctx context.Context) (err error) {
	input := b.Input
	input.Suite, input.Architecture, input.CacheDir, input.Progress = b.Debian.Suite, b.Debian.Architecture, b.Debian.CacheDir, b.Progress
	if b.bundle, err = bundle.Open(ctx, b.Bundle, input); err != nil {
		return err
	}
	if err := b.addCompanion(ctx, input); err != nil {
		return err
	}
	for _, warning := range b.bundle.Warnings {
		b.Progress.Warn("%s", warning)
	}
	b.Debian.Architecture = cmp.Or(b.Debian.Architecture, b.bundle.Architecture, runtime.GOARCH)
	b.Repack.Excluded, b.Repack.Time = b.bundle.Excluded, b.Repository.Time
	return nil
}

// scan reads the vendor's packages while Debian's indexes load.
func (b *build) scan(ctx context.Context) error {
	b.Progress.Step("Scanning %d packages", len(b.bundle.Debs))
	var paths []string
	for _, vendor := range b.bundle.Debs {
		paths = append(paths, vendor.Path)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		b.suite, err = resolver.Load(ctx, b.Debian)
		return err
	})
	group.Go(func() (err error) {
		b.inventory, err = repack.Scan(ctx, paths, b.workDir, b.Progress.Advance)
		return err
	})
	group.Go(b.packageTool)
	return group.Wait() // a spool that is left goes with the repository's work directory
}

func (b *build) repackAndPublish(ctx context.Context) (*Result, error) {
	plan, written, present, err := b.planAndWrite(ctx)
	if err != nil {
		return nil, err
	}
	// Freeing the spool takes a core for a while, and nothing reads it any more.
	var freeing sync.WaitGroup
	freeing.Go(func() { b.inventory.Close() })
	defer freeing.Wait()
	proof, err := b.prove(ctx, slices.Concat(written, b.tool))
	if err != nil {
		return nil, err
	}
	b.remember()
	// Debian has changed since that build, but its packages have now passed again.
	if present {
		return b.unchanged(ctx)
	}
	b.Progress.Step("Publishing to %s", b.Out)
	manifest := b.manifest(plan, written, proof)
	content := aptrepo.Content{Proof: proofSentences(proof)}
	if content.Manifest, err = json.Marshal(manifest); err != nil {
		return nil, err
	}
	for i, p := range plan.Packages {
		content.Packages = append(content.Packages, publishable(p, written[i]))
	}
	content.Packages = append(content.Packages, b.publishableTool()...)
	if content.Sources, err = b.sourcePackages(ctx, plan, content.Packages); err != nil {
		return nil, err
	}
	if err := b.repository.Add(ctx, b.release, content); err != nil {
		return nil, err
	}
	return &Result{Manifest: manifest, Instructions: b.repository.Instructions(b.release.Suite)}, nil
}

func (b *build) unchanged(ctx context.Context) (*Result, error) {
	if _, err := b.repository.Refresh(ctx); err != nil {
		return nil, err
	}
	data, err := b.repository.Manifest(b.release)
	if err != nil {
		return nil, err
	}
	manifest, err := ParseManifest(data)
	return &Result{Manifest: manifest, Unchanged: true, Instructions: b.repository.Instructions(b.release.Suite)}, err
}

func publishable(plan repack.PackagePlan, written repack.Written) aptrepo.Package {
	p := aptrepo.Package{
		Path: written.Path, Control: []byte(written.Package.Control), Size: written.Size, SHA256: written.SHA256,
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
