// Package debindex fetches, verifies and caches the indexes of a Debian suite.
//
// Indexes are cached by their hash, converted to forms that load in a few
// milliseconds. The cache is disposable: a damaged file is fetched again.
package debindex

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/debian/linetable"
	"mofedeb/internal/debian/mirror"
	"mofedeb/internal/disk"
	"mofedeb/internal/fetch/download"
	"mofedeb/internal/pgp"
)

// Options says which indexes are wanted, and from where. Only the first two are required.
type Options struct {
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

// Listing is what the Release files of a suite say.
type Listing struct {
	Version string // of the point release, such as 12.5
	Indexes []Index
	Missing []string // the updates or security suite, if no mirror has it
	Expired []string // the suites past their Valid-Until, which this machine's apt is told not to check
}

// Archive is a listing with the content of its indexes.
type Archive struct {
	Listing
	Packages []*depsolve.Package
	// Further holds the packages of Options.AptSources.
	Further  []*depsolve.Package
	Contents *Contents // nil with Options.NoContents

	loader *loader
}

// Fingerprint changes when the content of an index does.
func (l Listing) Fingerprint() string {
	sum := sha256.New()
	for _, index := range l.Indexes {
		fmt.Fprintln(sum, index.Source+index.Suite, index.Path, index.SHA256)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

type loader struct {
	Options
	mirrors   mirror.Mirrors
	dir       string
	keyring   pgp.Keyring
	refresh   bool
	notifying sync.Mutex
}

// List reads the Release files alone.
func List(ctx context.Context, options Options) (Listing, error) {
	l, lock, err := newLoader(ctx, options)
	if err != nil {
		return Listing{}, err
	}
	defer lock.Close()
	listing, _, err := l.list(ctx)
	return listing, err
}

// Load reads a suite with its updates and security updates.
func Load(ctx context.Context, options Options) (*Archive, error) {
	l, lock, err := newLoader(ctx, options)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	defer func() { _ = disk.TrimCache(filepath.Dir(l.dir), disk.CachePolicy{Bytes: cacheLimit}) }() // a failure only costs space
	archive, err := l.load(ctx)
	if mismatch, ok := errors.AsType[*mismatchError](err); ok && mismatch.index.release.cached {
		// The mirror may have been updated since the Release file was cached.
		l.refresh = true
		if listing, _, listErr := l.list(ctx); listErr == nil && !slices.ContainsFunc(listing.Indexes, func(i Index) bool { return i.SHA256 == mismatch.index.SHA256 }) {
			l.refresh = false
			return l.load(ctx)
		}
	}
	return archive, err
}

// newLoader locks the cache, so that processes that start together download once.
func newLoader(ctx context.Context, options Options) (*loader, *os.File, error) {
	valid := regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	if !valid.MatchString(options.Suite) || !valid.MatchString(options.Architecture) {
		return nil, nil, fmt.Errorf("%q for %q is no Debian suite and architecture; name them as in bookworm and amd64", options.Suite, options.Architecture)
	}
	options.Keyring = cmp.Or(options.Keyring, mirror.DebianKeyring)
	keyring, err := pgp.ReadKeyring(options.Keyring)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read Debian's keyring: %w; install the package debian-archive-keyring, or pass --debian-keyring FILE", err)
	}
	mirrors, err := mirror.Choose(options.Mirror, options.AptSources...)
	if err != nil {
		return nil, nil, err
	}
	options.Mirror = mirrors.Debian
	if options.CacheDir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, nil, fmt.Errorf("cannot cache Debian's indexes: %w", err)
		}
		options.CacheDir = filepath.Join(base, "mofedeb")
	}
	if options.CacheDir, err = filepath.Abs(options.CacheDir); err != nil {
		return nil, nil, err
	}
	dir := filepath.Join(options.CacheDir, "debian-"+cacheFormat, options.Suite+"-"+shortHash(options.Mirror))
	if err := os.MkdirAll(filepath.Join(dir, "indexes"), 0o755); err != nil {
		return nil, nil, fmt.Errorf("cannot cache Debian's indexes: %w; point XDG_CACHE_HOME at a writable directory", err)
	}
	l := &loader{Options: options, mirrors: mirrors, dir: dir, keyring: keyring}
	lock, err := l.lock(ctx)
	return l, lock, err
}

func (l *loader) lock(ctx context.Context) (*os.File, error) {
	return disk.LockEntry(ctx, l.dir)
}

func (l *loader) list(ctx context.Context) (Listing, []*release, error) {
	releases, missing, err := l.releases(ctx)
	if err != nil {
		return Listing{}, nil, err
	}
	listing := Listing{Version: releases[0].version, Missing: missing}
	own := releases[0].indexes(l.Architecture, !l.NoContents)
	switch address := download.Redact(l.Mirror); {
	case !slices.ContainsFunc(own, func(i Index) bool { return !i.Contents }):
		return Listing{}, nil, fmt.Errorf("%s at %s has no packages for the architecture %s", l.Suite, address, l.Architecture)
	case !l.NoContents && !slices.ContainsFunc(own, func(i Index) bool { return i.Contents }):
		return Listing{}, nil, fmt.Errorf("%s at %s has no Contents files; name another --mirror, or pass --no-contents to go on without the file check", l.Suite, address)
	}
	for _, r := range releases {
		listing.Indexes = append(listing.Indexes, r.indexes(l.Architecture, !l.NoContents)...)
		if r.expired() {
			listing.Expired = append(listing.Expired, r.suite)
		}
	}
	_ = disk.TrimCache(filepath.Join(l.dir, "further"), disk.CachePolicy{Entries: maxFurther})
	for _, further := range l.mirrors.Further {
		indexes, err := l.furtherIndexes(ctx, further)
		if err != nil {
			return Listing{}, nil, fmt.Errorf("cannot use the apt source %q: %w", further.Name, err)
		}
		listing.Indexes = append(listing.Indexes, indexes...)
	}
	return listing, releases, nil
}

func (l *loader) load(ctx context.Context) (*Archive, error) {
	listing, releases, err := l.list(ctx)
	if err != nil {
		return nil, err
	}
	prune(filepath.Join(l.dir, "indexes"), releases, listing.Indexes)

	packages := make([][]*depsolve.Package, len(listing.Indexes))
	tables := make([]*linetable.Table, len(listing.Indexes))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(4, runtime.GOMAXPROCS(0)))
	started := map[string]bool{}
	for i, index := range listing.Indexes {
		if index.Empty || started[index.SHA256] {
			continue
		}
		started[index.SHA256] = true
		group.Go(func() (err error) {
			if index.Contents {
				tables[i], err = l.openTable(ctx, index, "contents", convertContents)
				return err
			}
			r, err := l.open(ctx, index, "packages", convertPackages)
			if err == nil {
				packages[i], err = readPackages(r)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	archive := &Archive{Listing: listing, loader: l}
	for i, index := range listing.Indexes {
		if index.Source == "" {
			archive.Packages = append(archive.Packages, packages[i]...)
		} else {
			archive.Further = append(archive.Further, packages[i]...)
		}
	}
	if !l.NoContents {
		archive.Contents = &Contents{tables: slices.DeleteFunc(tables, func(t *linetable.Table) bool { return t == nil })}
	}
	if len(listing.Missing) > 0 {
		l.notify("warning: the mirror has no %s, so the proof leaves that out", strings.Join(listing.Missing, " or "))
	}
	if len(listing.Expired) > 0 {
		l.notify("warning: Debian's index of %s has expired, and is used because apt is told not to check Valid-Until", strings.Join(listing.Expired, " and "))
	}
	return archive, nil
}

func (l *loader) notify(format string, args ...any) {
	if l.Notify != nil {
		l.notifying.Lock()
		defer l.notifying.Unlock()
		l.Notify(fmt.Sprintf(format, args...))
	}
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
