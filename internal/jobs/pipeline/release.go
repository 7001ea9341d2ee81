package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/bundle"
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
	return job{b, repository, workDir, b.nameRelease(repository.Releases())}, nil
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
