// Package pipeline joins the stages of a build: bundle, scan, plan, succession, write, prove, trial, publish.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"

	"mofedeb/aptrepo"
	"mofedeb/internal/bundle"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/jobs/settings"
	"mofedeb/internal/jobs/sourcebuild"
	"mofedeb/internal/jobs/trial"
	"mofedeb/internal/progress"
	"mofedeb/repack"
)

// Options describe one build. Those in the table of settings come from the repository if they are zero.
type Options struct {
	Bundle string // a path, a URL or a short name
	// Companion is a second bundle of the same release, so that one holds sources and the other debs.
	Companion string
	Out       string // the repository's directory
	// Release, such as 24.10-1.1.4.0, takes the place of the version that the bundle gives.
	Release string
	// Debian names the suite. Without an architecture, the bundle's is taken.
	Debian debindex.Options
	// Input takes its suite, architecture, cache and progress from the other options.
	Input bundle.Options
	// Repack takes its release, revision, exclusions and time from the build.
	Repack     repack.Options
	RecipeDirs []string
	// With names the Debian packages to prove against; nil means the default ones.
	With []string
	// Strict fails the build if a package cannot be installed, a script is dropped, or any package of the previous build is missing.
	Strict bool
	// AllowRemoval holds globs on the names, ours or the vendor's, of packages that an upgrade may take off the nodes.
	AllowRemoval []string
	// Trial, if set, has to pass before anything is published.
	Trial *trial.Scope
	// Compile holds the user's choices for a source bundle; the rest comes from the other options.
	Compile sourcebuild.Options
	// Sources also publishes a source package for each package.
	Sources             bool
	RedistributableOnly bool
	Tool                Tool
	Repository          aptrepo.Options
	Progress            *progress.Reporter
	// Named lists the flags that the user gave or unset, whose options count even if they are zero.
	Named    []string
	settings settings.Chosen
}

// Result is what a build published.
type Result struct {
	manifest.Manifest
	// Unchanged is true if the repository held this very build already.
	Unchanged bool `json:"unchanged"`
	// Instructions are the shell lines that add the repository to a node.
	Instructions string `json:"instructions"`
	// InstallLine is the command that does so, and installs what a node needs, if the node has mofedeb.
	InstallLine string `json:"install_line"`
	// Offered names all that nodes get: the manifest's packages, the keyring, the tool and any prebuilt modules.
	Offered []string `json:"offered"`
	// Compiled says how this run's sources fared, and where their logs are.
	Compiled []sourcebuild.Result `json:"compiled,omitempty"`
	// Trial is the one that is stored with the build, if any.
	Trial *aptrepo.Trial `json:"trial,omitempty"`
	// Options are those of the build, with the remembered ones filled in.
	Options Options `json:"-"`
}

// Build turns a bundle into a release of the repository. If it fails, the repository stays as it was.
// Each stage's value holds the one before it, and no stage changes what it was given.
func Build(ctx context.Context, options Options) (_ *Result, err error) {
	defer func() { err = explainFullDisk(err) }()
	if options, err = options.withSettings(ctx); err != nil {
		return nil, err
	}
	input, err := options.read(ctx)
	if err != nil {
		return nil, err
	}
	defer input.close()
	job, err := input.openRepository(ctx)
	if err != nil {
		return nil, err
	}
	defer job.repository.Close()
	if result, err := job.recall(ctx); result != nil || err != nil {
		return result, err
	}
	scanned, err := job.scan(ctx)
	if err != nil {
		return nil, err
	}
	scanned.Progress.Step("Planning for Debian %s (%s)", job.release.Suite, job.release.Architecture)
	screening, err := scanned.screen(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := scanned.plan(ctx, screening.refused)
	if err != nil {
		return nil, err
	}
	planned, err := scanned.succeed(plan)
	if err != nil {
		return nil, err
	}
	written, err := planned.write(ctx)
	if err != nil {
		return nil, err
	}
	if err := written.admit(ctx, screening.passed(plan)); err != nil {
		return nil, err
	}
	// Freeing the spool takes a core for a while, and nothing reads it any more.
	var freeing sync.WaitGroup
	freeing.Go(func() { scanned.inventory.Close() })
	defer freeing.Wait()
	proved, err := written.prove(ctx)
	if err != nil {
		return nil, err
	}
	proved.remember()
	tried, err := proved.try(ctx)
	if err != nil {
		return nil, err
	}
	return tried.publish(ctx)
}

func explainFullDisk(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("the disk is full (%w); free some space, about eight times the bundle's size, and run again", err)
	}
	return err
}
