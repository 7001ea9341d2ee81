package pipeline

import (
	"context"
	"fmt"
	"slices"

	"mofedeb/aptrepo"
	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/jobs/trial"
)

// tried is a build that may be published: it has passed its trial, or none was asked for.
type tried struct {
	proved
	outcome *aptrepo.Trial
}

// try runs the trial on what was written. A build that is published already is left to tryPublished.
func (b proved) try(ctx context.Context) (tried, error) {
	if b.Trial == nil || b.present {
		return tried{proved: b}, nil
	}
	release := trial.Release{Build: b.build}
	for _, w := range b.packages {
		release.Plans, release.Packages = append(release.Plans, w.Plan), append(release.Packages, publishable(w))
	}
	outcome, err := b.runTrial(ctx, release, b.proof.With)
	if err != nil {
		return tried{}, fmt.Errorf("cannot publish: %w", err)
	}
	return tried{b, outcome}, nil
}

// tryPublished gives a published build the trial that was asked for, unless it has passed that one.
func (b job) tryPublished(ctx context.Context, build aptrepo.Build, record manifest.Manifest) error {
	if b.Trial == nil {
		return nil
	}
	with := b.With
	if with == nil && record.Proof != nil {
		with = record.Proof.With
	}
	last, err := b.repository.Trial(build)
	if err != nil {
		return err
	}
	if last != nil && last.Compared && len(last.Failures()) == 0 && *b.Trial == (trial.Scope{}) &&
		!slices.ContainsFunc(with, func(name string) bool { return !slices.Contains(last.With, name) }) {
		return nil
	}
	release, _, err := trial.ReadRelease(b.repository, build)
	if err != nil {
		return err
	}
	outcome, err := b.runTrial(ctx, release, with)
	if err != nil {
		return fmt.Errorf("%s is published already, and `mofedeb repo rollback` would withdraw it: %w", build, err)
	}
	return b.repository.RecordTrial(ctx, build, *outcome)
}

// runTrial compares a release with the bundle, and makes an error of any failure.
func (b job) runTrial(ctx context.Context, release trial.Release, with []string) (*aptrepo.Trial, error) {
	previous, err := trial.Previous(b.repository, release.Build)
	if err != nil {
		return nil, err
	}
	outcome, err := trial.Run(ctx,
		trial.Options{Scope: *b.Trial, Debian: b.Debian, With: with, Progress: b.Progress},
		trial.Subject{Release: release, Previous: previous, Vendor: b.bundle.Debs})
	if err != nil {
		return nil, fmt.Errorf("the trial cannot run: %w", err)
	}
	if failures := outcome.Failures(); len(failures) > 0 {
		return nil, fmt.Errorf("the trial has failed:\n%s%s", trial.Text(failures), trial.Verdict(outcome.Checks))
	}
	return outcome, nil
}
