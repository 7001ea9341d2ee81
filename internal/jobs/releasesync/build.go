package releasesync

import (
	"context"
	"fmt"

	"mofedeb/aptrepo"
	"mofedeb/internal/bundle"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/disk"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/jobs/trial"
	"mofedeb/repack"
)

// peek reads a release's signed index, and none of its packages.
func (s *syncer) peek(ctx context.Context, job Job) (input, error) {
	b, err := bundle.Open(ctx, job.URL, bundle.Options{
		Suite: job.Suite, Architecture: job.Architecture, Exclude: job.Follow.Exclude, AllowForeign: job.Follow.AllowForeign,
		VendorKeys: s.Config.VendorKeys, IndexOnly: true,
	})
	if err != nil {
		return input{}, err
	}
	defer b.Close()
	return inputOf(job.Target, b), nil
}

func (s *syncer) build(ctx context.Context, job Job, offered *input, outcome *Outcome) error {
	options := s.buildOptions(job, offered.SHA256)
	if s.Config.CUDA || job.Follow.CUDA {
		scratch, err := disk.NewScratch(ctx, s.CacheDir)
		if err != nil {
			return err
		}
		defer scratch.Close()
		if options.Companion, offered.Sources, err = s.fetchSources(ctx, job, scratch.Path); err != nil {
			return err
		}
		options.Compile.CUDA, options.Compile.OnlyCUDA = true, true
	}
	s.Progress.Step("Building %s", job.Target)
	result, err := s.Build(ctx, options)
	if err != nil {
		return err
	}
	outcome.Status, outcome.Version, outcome.LeftOut, outcome.Tried = Built, result.Release, result.LeftOut, result.Trial != nil
	return s.read(ctx, func(repository *aptrepo.Repository) (err error) {
		s.releases = repository.Releases()
		at := s.position(job.Target, outcome.Version)
		if at < 0 {
			return fmt.Errorf("the build did not add %s to the repository", outcome.Version)
		}
		for _, older := range s.releases[at+1:] {
			if older.Suite == job.Suite && older.Architecture == job.Architecture && older.Version != outcome.Version {
				outcome.Previous = older.Version
				outcome.Changes, err = repository.Diff(older.Build, s.releases[at].Build)
				break
			}
		}
		return err
	})
}

// buildOptions pins the build, by digest, to the Release file that was compared with the lock file.
func (s *syncer) buildOptions(job Job, digest string) pipeline.Options {
	config, follow := s.Config, job.Follow
	options := pipeline.Options{
		Bundle: job.URL, Out: config.Out, Repository: s.Repository, Progress: s.Progress, Tool: s.Tool, Named: config.named.build,
		Debian: s.debian(follow, job.Target),
		Input: bundle.Options{
			Exclude: follow.Exclude, AllowForeign: follow.AllowForeign, SHA256: digest, VendorKeys: config.VendorKeys, CacheLimit: s.CacheLimit,
		},
		Repack: repack.Options{Prefix: config.Prefix, Maintainer: config.Maintainer},
		With:   follow.With, Strict: follow.Strict, AllowRemoval: follow.AllowRemoval, RedistributableOnly: follow.RedistributableOnly,
	}
	if config.Trial || follow.Trial {
		options.Trial = &trial.Scope{}
	}
	if config.Recipes != "" {
		options.RecipeDirs = []string{config.Recipes}
	}
	return options
}

func (s *syncer) debian(follow Follow, target Target) debindex.Options {
	return debindex.Options{
		Suite: target.Suite, Architecture: target.Architecture, Mirror: s.Config.Mirror, CacheDir: s.CacheDir,
		NoContents: follow.NoContents, AptSources: follow.AptSources,
		Notify: func(line string) { s.Progress.Note("%s", line) },
	}
}
