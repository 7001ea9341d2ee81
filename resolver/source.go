package resolver

import (
	"context"
	"slices"

	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/debian/depsolve"
)

// Coverage records what a proof was made against.
type Coverage struct {
	Version  string   `json:"version,omitempty"` // of Debian's point release
	Indexes  []Index  `json:"indexes"`
	Contents bool     `json:"contents"`          // whether file lists were read
	Missing  []string `json:"missing,omitempty"` // updates or security suites that the mirror lacks
	Expired  []string `json:"expired,omitempty"` // suites past their Valid-Until, which apt was told not to check
}

// Index is one Packages or Contents file. An empty one covers nothing.
type Index struct {
	Suite  string `json:"suite"`
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	Empty  bool   `json:"empty,omitempty"`
	// Source is the name of the --apt-source file that lists it, or empty for Debian's own indexes.
	Source string `json:"source,omitempty"`
}

// Load reads every component of a suite, with its updates and security
// updates, and verifies them against the keyring. For an hour after a
// download it does not use the network.
func Load(ctx context.Context, source debindex.Options) (*Suite, error) {
	archive, err := debindex.Load(ctx, source)
	if err != nil {
		return nil, err
	}
	s := &Suite{
		name: source.Suite, architecture: source.Architecture, fingerprint: archive.Fingerprint(),
		coverage: Coverage{Version: archive.Version, Contents: !source.NoContents, Missing: archive.Missing, Expired: archive.Expired},
		contents: archive.Contents, listed: slices.Concat(archive.Packages, archive.Further),
	}
	s.offer(depsolve.Newest(archive.Packages), depsolve.Newest(archive.Further))
	for _, index := range archive.Indexes {
		s.coverage.Indexes = append(s.coverage.Indexes, Index{index.Suite, index.Path, index.SHA256, index.Empty, index.Source})
	}
	return s, nil
}

// Fingerprint returns the same value as Suite.Fingerprint, but reads only the Release files.
func Fingerprint(ctx context.Context, source debindex.Options) (string, error) {
	listing, err := debindex.List(ctx, source)
	if err != nil {
		return "", err
	}
	return listing.Fingerprint(), nil
}
