package trial

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"mofedeb/aptrepo"
	"mofedeb/internal/bundle"
	"mofedeb/internal/jobs/manifest"
)

// Published names a release of a repository, and the bundle that it was built from.
type Published struct {
	Dir string
	// Release is an upstream version or a series. Empty means the newest.
	Release string
	// Bundle may be empty. Input says what to trust in it.
	Bundle string
	Input  bundle.Options
	// Repository has the keys with which the result is stored. Without any, it is not.
	Repository aptrepo.Options
	// Named lists the flags that the user gave or unset. Other settings that are zero come from the repository.
	Named []string
}

// RunPublished tries a release of a repository, and stores the result with it.
// If With is nil and not remembered, it takes the packages that the release was proved against.
func RunPublished(ctx context.Context, options Options, p Published) (*aptrepo.Trial, error) {
	subject, record, err := p.read(ctx, options)
	if err != nil {
		return nil, err
	}
	if options, err = p.recall(ctx, options); err != nil {
		return nil, err
	}
	if options.With == nil && record.Proof != nil {
		options.With = record.Proof.With
	}
	if p.Bundle != "" {
		// The build has chosen what to accept and to leave out.
		input := p.Input
		input.Suite, input.Architecture, input.AllowForeign, input.Exclude = subject.Suite, subject.Architecture, true, record.Input.Excluded
		input.CacheDir, input.Progress = options.Debian.CacheDir, options.Progress
		opened, err := bundle.Open(ctx, p.Bundle, input)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		subject.Vendor = slices.DeleteFunc(opened.Debs, func(d bundle.Deb) bool { return record.Input.Packages[d.Name] != d.SHA256 })
		if len(subject.Vendor) == 0 {
			return nil, fmt.Errorf("%s has none of the packages that %s was built from; pass that build's binary bundle, or no --bundle", opened.Origin, subject.Build)
		}
		if lacking := len(record.Input.Packages) - len(subject.Vendor); lacking > 0 {
			options.Progress.Warn("%s lacks %d of the packages that the release was built from, so those are compared with nothing", opened.Origin, lacking)
		}
	}
	result, err := Run(ctx, options, subject)
	if err != nil || p.Repository.Keys == nil {
		return result, err
	}
	// The user may not be able to write to the repository, so return the result even if it cannot be stored.
	if err := p.store(ctx, subject.Build, *result); err != nil {
		options.Progress.Warn("the result is not stored with the release: %v", err)
	}
	return result, nil
}

func (p Published) read(ctx context.Context, options Options) (subject Subject, record manifest.Manifest, err error) {
	repository, err := aptrepo.Open(ctx, p.Dir, aptrepo.Options{})
	if err != nil {
		return subject, record, err
	}
	defer repository.Close()
	offers, err := repository.Offers(aptrepo.Selection{Suite: options.Debian.Suite, Architecture: runtime.GOARCH, Release: p.Release})
	if err != nil {
		return subject, record, err
	}
	if subject.Release, record, err = ReadRelease(repository, offers[0].Build); err != nil {
		return subject, record, err
	}
	subject.Previous, err = Previous(repository, subject.Build)
	return subject, record, err
}

func (p Published) store(ctx context.Context, build aptrepo.Build, result aptrepo.Trial) error {
	repository, err := aptrepo.Open(ctx, p.Dir, p.Repository)
	if err != nil {
		return err
	}
	return errors.Join(repository.RecordTrial(ctx, build, result), repository.Close())
}

// ReadRelease returns a published build, with its manifest.
func ReadRelease(repository *aptrepo.Repository, build aptrepo.Build) (Release, manifest.Manifest, error) {
	record, err := manifest.Read(repository, build)
	if err != nil {
		return Release{}, record, err
	}
	release := Release{Build: build}
	for _, p := range record.Packages {
		release.Plans = append(release.Plans, p.PackagePlan)
	}
	release.Packages, err = repository.Packages(build)
	return release, record, err
}

// Previous returns the offered release that nodes would upgrade from to a build, or nil. The build need not be published yet.
func Previous(repository *aptrepo.Repository, build aptrepo.Build) (*Release, error) {
	for _, offered := range repository.Releases() {
		if offered.State == aptrepo.Offered && offered.Suite == build.Suite && offered.Architecture == build.Architecture && offered.Precedes(build) {
			release, _, err := ReadRelease(repository, offered.Build)
			return &release, err
		}
	}
	return nil, nil
}
