package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/bundle"
)

// nameRelease decides the release's version, by which the repository orders it.
func (b *build) nameRelease() {
	version, series := b.bundle.Version, b.bundle.Series
	switch {
	case b.Release != "":
		version = b.Release
		series, _, _ = strings.Cut(version, "-")
	case series == bundle.LocalSeries:
		version = inOrderOfArrival(version, b.repository.Releases())
	}
	b.Repack.Release = version
	b.release = aptrepo.Build{Suite: b.Debian.Suite, Architecture: b.Debian.Architecture, Version: version, Series: series}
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
