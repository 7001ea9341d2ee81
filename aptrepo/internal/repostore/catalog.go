package repostore

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"mofedeb/internal/pgp/signing"
)

// Format is the newest version of the catalog and the records that this program reads, and the one it writes.
const Format = 1

// historyLimit bounds the catalog's growth; it is years of daily signing.
const historyLimit = 2000

// clockSkew is how far the clocks of two publishers may differ. S3 allows as much.
const clockSkew = 15 * time.Minute

// ErrNoRepository says that there is no catalog.
var ErrNoRepository = errors.New("not a mofedeb repository")

// Catalog is the root of a repository: clear-signed JSON that names every other
// file by its hash, directly or through a release's record.
type Catalog struct {
	Format   int       `json:"format"`
	Date     time.Time `json:"date"`
	Settings Settings  `json:"settings"`
	// Remembered holds the settings of builds. It has its own format version.
	Remembered json.RawMessage `json:"remembered,omitempty"`
	// ValidUntil is zero unless Settings.ValidFor is set.
	ValidUntil time.Time `json:"validUntil,omitzero"`
	Keyring    Keyring   `json:"keyring"`
	// Releases are in the order of their publication. None is ever removed, so no version is used twice.
	Releases []Entry `json:"releases"`
	// Files are the current indexes and the files at the top.
	Files []File `json:"files"`
	// Earlier holds the by-hash indexes that the last few changes replaced, newest
	// first, for clients that are in the middle of an update.
	Earlier [][]File `json:"earlier,omitempty"`
	// History holds the IDs of the catalogs that this one descends from, newest first.
	History []string `json:"history,omitempty"`

	// Signed is the stored form, or nil for a repository that was never published.
	Signed []byte `json:"-"`
}

// Settings are the choices that a repository remembers.
type Settings struct {
	URL      string `json:"url,omitempty"`
	Keep     int    `json:"keep"`
	ValidFor int64  `json:"validForSeconds,omitempty"`
}

// Keyring describes the current keys, and the package that carries them to nodes.
type Keyring struct {
	Fingerprints []string `json:"fingerprints"`
	Public       []byte   `json:"public"`
	Serial       int      `json:"serial"`
	Package      Package  `json:"package"`
}

// Entry is one build of an upstream release.
type Entry struct {
	Suite        string    `json:"suite"`
	Architecture string    `json:"architecture"`
	Version      string    `json:"version"`
	Series       string    `json:"series"`
	Revision     string    `json:"revision"`
	Fingerprint  string    `json:"fingerprint"`
	Published    time.Time `json:"published"`
	Withdrawn    bool      `json:"withdrawn,omitempty"`
	Pruned       bool      `json:"pruned,omitempty"`
	Record       File      `json:"record"`
}

var (
	wordPattern     = regexp.MustCompile(`^[a-z][a-z0-9]*$`)
	versionPattern  = regexp.MustCompile(`^[0-9][0-9A-Za-z.+~_-]*$`)
	seriesPattern   = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.-]*$`)
	revisionPattern = regexp.MustCompile(`^((0|[1-9][0-9]{0,8})\.)*[1-9][0-9]{0,8}$`)
)

// Validate checks the fields that become parts of paths and versions.
func (e Entry) Validate() error {
	switch {
	case !wordPattern.MatchString(e.Suite):
		return fmt.Errorf("bad suite %q: want a code name such as bookworm", e.Suite)
	case !wordPattern.MatchString(e.Architecture) || e.Architecture == "all":
		return fmt.Errorf("bad architecture %q: want one such as amd64", e.Architecture)
	case !versionPattern.MatchString(e.Version):
		return fmt.Errorf("bad upstream version %q: want one such as 24.10-2.1.8.0", e.Version)
	case !seriesPattern.MatchString(e.Series):
		return fmt.Errorf("bad series %q: want one such as 24.10", e.Series)
	case !revisionPattern.MatchString(e.Revision):
		return fmt.Errorf("bad revision %q: want one such as 1 or 1.1", e.Revision)
	}
	return nil
}

// ReadCatalog reads the catalog in dir. It does not check the signature.
func ReadCatalog(dir string) (*Catalog, error) {
	name := filepath.Join(dir, CatalogName)
	signed, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is %w: it has no %s", dir, ErrNoRepository, CatalogName)
	}
	if err != nil {
		return nil, err
	}
	catalog, err := ParseCatalog(signed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return catalog, nil
}

// ParseCatalog parses a stored catalog. It does not check the signature.
func ParseCatalog(signed []byte) (*Catalog, error) {
	text, err := signing.ClearText(signed)
	if err != nil {
		return nil, err
	}
	catalog := &Catalog{Signed: signed}
	if err := decode(text, catalog); err != nil {
		return nil, err
	}
	if catalog.Settings.Keep < 1 {
		return nil, errors.New("it keeps no release")
	}
	for _, entry := range catalog.Releases {
		if err := entry.Validate(); err != nil {
			return nil, err
		}
	}
	for _, file := range catalog.ownFiles() {
		if err := file.validate(); err != nil {
			return nil, err
		}
	}
	return catalog, nil
}

// decode checks the format version first, because a newer format may not decode into v.
func decode(text []byte, v any) error {
	var head struct{ Format int }
	if err := json.Unmarshal(text, &head); err != nil {
		return err
	}
	if head.Format > Format {
		return fmt.Errorf("it has format %d, and this mofedeb reads up to format %d; upgrade mofedeb", head.Format, Format)
	}
	if head.Format < 1 {
		return errors.New("it states no format")
	}
	return json.Unmarshal(text, v)
}

// Encode returns the JSON of a catalog, record or file list.
func Encode(v any) ([]byte, error) {
	text, err := json.MarshalIndent(v, "", " ")
	return append(text, '\n'), err
}

// CheckDate fails if c is dated so far ahead that one of two clocks is wrong.
func (c *Catalog) CheckDate() error {
	if time.Until(c.Date) > clockSkew {
		return fmt.Errorf("the repository is dated %s, in the future, so nodes refuse it; if this machine's clock is right, mofedeb repo resign dates it anew",
			c.Date.Format(time.RFC3339))
	}
	return nil
}

// ID identifies this state of the repository.
func (c *Catalog) ID() string { return Describe("", c.Signed).SHA256[:16] }

// Follows reports whether c equals other or descends from it.
func (c *Catalog) Follows(other *Catalog) bool {
	return c.ID() == other.ID() || slices.Contains(c.History, other.ID())
}

// Successor returns a copy of c to edit and publish.
func (c *Catalog) Successor() *Catalog {
	next := *c
	next.Format, next.Signed, next.Releases = Format, nil, slices.Clone(c.Releases)
	if c.Signed != nil {
		next.History = append([]string{c.ID()}, c.History[:min(len(c.History), historyLimit-1)]...)
	}
	return &next
}
