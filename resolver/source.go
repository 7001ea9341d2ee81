package resolver

import (
	"context"

	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/debian/depsolve"
)

// Source says which Debian suite to read, and from where.
type Source struct {
	Suite        string // a code name, such as bookworm
	Architecture string // Debian's name, such as amd64
	Mirror       string // an http, https or file URL; empty takes the host's apt sources
	CacheDir     string // empty is mofedeb in the user's cache directory
	Keyring      string // empty is the file of debian-archive-keyring
	NoContents   bool   // go without Debian's file lists, and so without the file checks
	// Notify, if set, is told of long downloads and of warnings, a line at a time.
	Notify func(line string)
	// AptSources are .list and .sources files that nodes have beside Debian. Their packages count as the suite's.
	AptSources []string
}

// Coverage records what a proof was made against.
type Coverage struct {
	Version  string   `json:"version,omitempty"` // of Debian's point release
	Indexes  []Index  `json:"indexes"`
	Contents bool     `json:"contents"`          // whether file lists were read
	Missing  []string `json:"missing,omitempty"` // updates or security suites that the mirror lacks
}

// Index is one Packages or Contents file. An empty one covers nothing.
type Index struct {
	Suite  string `json:"suite"`
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	Empty  bool   `json:"empty,omitempty"`
	// Source is the name of the file in Source.AptSources; it is empty for Debian's own.
	Source string `json:"source,omitempty"`
}

// Load reads every component of a suite, with its updates and security
// updates, and verifies them against the keyring. For an hour after a
// download it does not use the network.
func Load(ctx context.Context, source Source) (*Suite, error) {
	archive, err := debindex.Load(ctx, debindex.Options(source))
	if err != nil {
		return nil, err
	}
	s := &Suite{
		name: source.Suite, architecture: source.Architecture, fingerprint: archive.Fingerprint(),
		coverage: Coverage{Version: archive.Version, Contents: !source.NoContents, Missing: archive.Missing},
		contents: archive.Contents,
	}
	s.offer(depsolve.Newest(archive.Packages), depsolve.Newest(archive.Further))
	for _, index := range archive.Indexes {
		s.coverage.Indexes = append(s.coverage.Indexes, Index{index.Suite, index.Path, index.SHA256, index.Empty, index.Source})
	}
	return s, nil
}

// Fingerprint returns what the loaded suite's Fingerprint would, from the Release files alone.
func Fingerprint(ctx context.Context, source Source) (string, error) {
	listing, err := debindex.List(ctx, debindex.Options(source))
	if err != nil {
		return "", err
	}
	return listing.Fingerprint(), nil
}
