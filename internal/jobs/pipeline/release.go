package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/bundle"
	"mofedeb/internal/jobs/manifest"
)

// job is an input with the place that it will take in the repository.
type job struct {
	input
	repository *aptrepo.Repository
	workDir    string        // it goes when the repository is closed
	release    aptrepo.Build // with no revision yet
}

func (b input) openRepository(ctx context.Context) (job, error) {
	options := b.Repository
	options.Create = true
	repository, err := aptrepo.Open(ctx, b.Out, options)
	if err != nil {
		return job{}, err
	}
	workDir, err := repository.TempDir()
	if err != nil {
		repository.Close()
		return job{}, err
	}
	if b.Release == "" && !slices.Contains(b.Named, "release") {
		b.Release = b.earlierName(repository)
	}
	return job{b, repository, workDir, b.nameRelease(repository.Releases())}, nil
}

// earlierName returns the --release that this bundle was last built with, if any.
func (b input) earlierName(repository *aptrepo.Repository) string {
	published := repository.Releases()
	slices.SortStableFunc(published, func(a, b aptrepo.Release) int { return b.Published.Compare(a.Published) })
	for _, release := range published {
		if release.State == aptrepo.Withdrawn || release.Architecture != b.Debian.Architecture {
			continue
		}
		// The stages that need a manifest report a damaged one.
		if record, err := manifest.Read(repository, release.Build); err != nil || !b.isBundleOf(record.Input) {
			continue
		} else if release.Version == b.bundle.Version || release.Series == bundle.LocalSeries {
			break
		}
		b.Progress.Note("Using the repository's setting for this bundle: --release %s", release.Version)
		return release.Version
	}
	return ""
}

// isBundleOf also knows a directory of which other packages are excluded, though its hash then differs.
func (b input) isBundleOf(earlier manifest.Input) bool {
	if earlier.Version != b.bundle.Version && earlier.Version != "" { // 1.0.0 did not record it
		return false
	}
	return earlier.SHA256 == b.bundle.SHA256 || !slices.Equal(earlier.Excluded, b.bundle.Excluded) &&
		!slices.ContainsFunc(b.bundle.Debs, func(d bundle.Deb) bool {
			return earlier.Packages[d.Name] != d.SHA256 && !slices.Contains(earlier.Excluded, d.Name)
		})
}

// nameRelease decides the release's version, by which the repository orders it.
func (b input) nameRelease(published []aptrepo.Release) aptrepo.Build {
	version, series := b.bundle.Version, b.bundle.Series
	switch {
	case b.Release != "":
		version = b.Release
		series, _, _ = strings.Cut(version, "-")
	case series == bundle.LocalSeries:
		version = inOrderOfArrival(version, published)
	}
	return aptrepo.Build{Suite: b.Debian.Suite, Architecture: b.Debian.Architecture, Version: version, Series: series}
}

// inOrderOfArrival numbers an unnamed release, 0-HASH, so that nodes take a later one for an upgrade.
func inOrderOfArrival(version string, published []aptrepo.Release) string {
	hash := strings.TrimPrefix(version, "0")
	var earlier []string
	for _, release := range published {
		switch {
		case release.Series != bundle.LocalSeries || slices.Contains(earlier, release.Version):
		case strings.HasSuffix(release.Version, hash):
			return release.Version
		default:
			earlier = append(earlier, release.Version)
		}
	}
	return fmt.Sprintf("0.%d%s", len(earlier)+1, hash)
}
