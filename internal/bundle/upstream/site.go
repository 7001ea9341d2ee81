package upstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/fetch/download"
)

// DefaultURL is where NVIDIA keeps its flat repositories. Only the command line applies it.
const DefaultURL = "https://linux.mellanox.com/public/repo"

// ErrNoTarget means that a release exists, but not for the suite or architecture asked for.
var ErrNoTarget = errors.New("has no packages")

// A Site is NVIDIA's download site or a mirror of it: a URL with mlnx_ofed/ and doca/ below.
type Site struct {
	URL string
}

// A Repository is one release's flat repository for one target.
type Repository struct {
	Release Name
	URL     string // ends in a slash
}

// Releases lists a product's releases, newest first. Aliases such as latest-3.2-LTS lag, and are left out.
// So are the images for BlueField cards, whose names add the firmware's version and a build: 3.3.0-4.14.0-13878.
func (s Site) Releases(ctx context.Context, product Product) ([]Name, error) {
	entries, err := s.list(ctx, product.directory())
	if err != nil {
		return nil, err
	}
	var releases []Name
	for _, entry := range newestFirst(entries) {
		if releasePattern.MatchString(entry) && strings.Count(entry, "-") < 2 {
			releases = append(releases, Name{product, entry})
		}
	}
	if len(releases) == 0 {
		return nil, fmt.Errorf("%s lists no releases; check the vendor URL, and whether a proxy answers in its place", download.Redact(s.url(product.directory())))
	}
	return releases, nil
}

// Resolve finds the release that name stands for: an exact match, or else the newest in its series that has packages for the
// target. With foreign set, a release that lacks the suite resolves to its packages for the newest Debian or Ubuntu.
func (s Site) Resolve(ctx context.Context, name Name, suite, architecture string, foreign bool) (Repository, error) {
	if name.Version != Latest {
		repository, err := s.Locate(ctx, name, suite, architecture, foreign)
		if !errors.Is(err, download.ErrNotFound) {
			return repository, err
		}
	}
	releases, err := s.Releases(ctx, name.Product)
	if err != nil {
		return Repository{}, err
	}
	var newestErr error
	for _, release := range releases {
		if !name.Covers(release) {
			continue
		}
		repository, err := s.Locate(ctx, release, suite, architecture, foreign)
		if !errors.Is(err, ErrNoTarget) {
			return repository, err
		}
		if newestErr == nil {
			newestErr = err
		}
	}
	if newestErr != nil {
		return Repository{}, newestErr
	}
	return Repository{}, fmt.Errorf("there is no release %s; name one that exists, such as %s", name, releases[0])
}

// Locate finds the repository of one exact release.
func (s Site) Locate(ctx context.Context, release Name, suite, architecture string, foreign bool) (Repository, error) {
	directory := release.Product.directory() + "/" + release.Version
	entries, err := s.list(ctx, directory)
	if err != nil {
		return Repository{}, err
	}
	var native, debian, ubuntu []string
	for _, entry := range newestFirst(entries) {
		switch {
		case SuiteOf(entry) != "" && SuiteOf(entry) == suite:
			native = append(native, entry)
		case strings.HasPrefix(entry, "debian"):
			debian = append(debian, entry)
		case strings.HasPrefix(entry, "ubuntu"):
			ubuntu = append(ubuntu, entry)
		}
	}
	candidates := native
	if foreign {
		candidates = slices.Concat(native, debian, ubuntu)
	}
	for _, distribution := range candidates {
		machines, err := s.list(ctx, directory+"/"+distribution)
		if err != nil {
			return Repository{}, err
		}
		for _, machine := range architectureNames[architecture] {
			if slices.Contains(machines, machine) {
				return Repository{release, s.url(directory + "/" + distribution + "/" + machine)}, nil
			}
		}
	}
	if others := slices.Concat(debian, ubuntu); len(candidates) == 0 && len(others) > 0 {
		return Repository{}, fmt.Errorf("%s %w for %s, only for %s; choose another release, or pass --allow-foreign", release, ErrNoTarget, suite, strings.Join(others, ", "))
	}
	return Repository{}, fmt.Errorf("%s %w for %s on %s; choose another release", release, ErrNoTarget, suite, architecture)
}

func (s Site) url(directory string) string {
	return strings.TrimRight(s.URL, "/") + "/" + directory + "/"
}

func newestFirst(entries []string) []string {
	return slices.SortedFunc(slices.Values(entries), func(a, b string) int { return Compare(b, a) })
}

// Compare orders two of the vendor's versions.
func Compare(a, b string) int {
	return control.CompareVersions("0."+a, "0."+b) // the prefix makes a valid version of debian12.5
}
