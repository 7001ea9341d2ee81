// Package releasesync keeps a repository, and its remote copies, up to date with upstream's releases.
package releasesync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/aptrepo/remote"
	"mofedeb/internal/bundle/upstream"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/internal/progress"
)

// Options are what a run needs besides its configuration.
type Options struct {
	Config     *Config
	Repository aptrepo.Options // with the keys
	Remote     remote.Options
	DryRun     bool
	Progress   *progress.Reporter
	CacheDir   string
	CacheLimit int64
	Tool       pipeline.Tool
	// Build is pipeline.Build.
	Build func(context.Context, pipeline.Options) (*pipeline.Result, error)
	// Modules is prebuilt.BuildMissing.
	Modules func(context.Context, prebuilt.Options) ([]prebuilt.Result, error)
}

// Run builds the releases and modules that the repository lacks, and publishes. One that fails is in the report, not the error.
func Run(ctx context.Context, opts Options) (*Report, error) {
	lock, err := readLock(opts.Config.Lock)
	if err != nil {
		return nil, err
	}
	s := &syncer{Options: opts, lock: lock}
	s.Remote.AllowNonRedistributable = opts.Config.AllowNonRedistributable
	if keys := opts.Repository.Keys; keys != nil {
		s.Remote.Trusted = keys.Trusted()
	}
	s.Repository.Create = true
	s.Repository.URL, s.Repository.Keep = cmp.Or(s.Repository.URL, s.Config.URL), cmp.Or(s.Repository.Keep, s.Config.Keep)
	if err := s.catchUp(ctx); err != nil {
		return nil, err
	}

	opts.Progress.Step("Looking for upstream releases")
	jobs, failures := discover(ctx, upstream.Site{URL: opts.Config.VendorURL}, opts.Config.Follow)
	report := &Report{Format: format, Releases: append([]Outcome{}, failures...), Remotes: []Upload{}}
	for _, job := range jobs {
		outcome, err := s.ensure(ctx, job)
		if err != nil {
			outcome = failed(job.Target, err)
			opts.Progress.Warn("%s failed: %v", job.Target, err)
		}
		report.Releases = append(report.Releases, outcome)
	}
	if report.Modules, err = s.ensureModules(ctx); err != nil || opts.DryRun || len(s.releases) == 0 {
		return report, err
	}
	if report.Resigned, err = s.refresh(ctx); err != nil {
		return nil, err
	}
	// Push on every run, in case an earlier push failed. If nothing is new, nothing is sent.
	for _, location := range opts.Config.Publish {
		opts.Progress.Step("Publishing to %s", location)
		result, err := remote.Push(ctx, opts.Config.Out, location, s.Remote)
		upload := Upload{Location: location, Result: result}
		if err != nil {
			upload.Error = err.Error()
		}
		report.Remotes = append(report.Remotes, upload)
	}
	return report, ctx.Err()
}

type syncer struct {
	Options
	lock     *lockFile
	releases []aptrepo.Release // all that the repository ever had
}

// catchUp finds out what is already published. A runner with an empty disk gets that from the
// remotes, because starting from nothing would fork the repository.
func (s *syncer) catchUp(ctx context.Context) error {
	for _, location := range s.Config.Publish {
		s.Progress.Step("Catching up with %s", location)
		var err error
		if s.DryRun {
			var published []aptrepo.Release
			published, err = remote.Releases(ctx, location, s.Remote)
			s.releases = append(s.releases, published...)
		} else {
			_, err = remote.Pull(ctx, s.Config.Out, location, s.Remote)
		}
		if err != nil && !errors.Is(err, remote.ErrEmpty) {
			return err
		}
	}
	return s.read(ctx, func(repository *aptrepo.Repository) error {
		s.releases = append(s.releases, repository.Releases()...)
		return nil
	})
}

func (s *syncer) read(ctx context.Context, use func(*aptrepo.Repository) error) error {
	repository, err := aptrepo.Open(ctx, s.Config.Out, aptrepo.Options{Create: true})
	if err != nil {
		return err
	}
	defer repository.Close()
	return use(repository)
}

func (s *syncer) refresh(ctx context.Context) (bool, error) {
	repository, err := aptrepo.Open(ctx, s.Config.Out, s.Repository)
	if err != nil {
		return false, err
	}
	defer repository.Close()
	return repository.Refresh(ctx)
}

// position finds the latest build of a version. A rolled-back or pruned build counts too, so that sync does not undo that decision.
func (s *syncer) position(target Target, version string) int {
	return slices.IndexFunc(s.releases, input{Target: target, Version: version}.is)
}

func (s *syncer) ensure(ctx context.Context, job Job) (Outcome, error) {
	locked, isLocked := s.lock.find(job.Target)
	if at := s.position(job.Target, locked.Version); isLocked && at >= 0 {
		return present(locked, s.releases[at]), nil
	}
	offered, err := s.peek(ctx, job)
	if err != nil {
		return Outcome{}, err
	}
	if changed := offered.changedSince(locked); len(changed) > 0 {
		return Outcome{}, fmt.Errorf("upstream has changed %s since the lock file recorded it; to accept that, remove the release from %s",
			strings.Join(changed, ", "), s.Config.Lock)
	}

	offered.Sources = locked.Sources

	outcome := Outcome{Target: job.Target, Version: offered.Version, Status: Missing}
	if at := s.position(job.Target, offered.Version); at >= 0 {
		outcome = present(offered, s.releases[at])
	} else if !s.DryRun {
		if err := s.build(ctx, job, &offered, &outcome); err != nil {
			return Outcome{}, err
		}
		offered.Version = outcome.Version // a build numbers an unnamed release
	}
	if s.DryRun {
		return outcome, nil
	}
	return outcome, s.lock.record(s.Config.Lock, offered)
}
