// Package aptrepo keeps a signed apt repository in a directory.
//
// The directory holds releases of one package set for several suites and architectures.
// Every change is atomic for clients, a published file never changes, and all state is in
// published files, so a copy of the directory is the whole repository.
// Package mofedeb/aptrepo/remote copies it to and from S3 and OCI registries.
package aptrepo

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/pgp/signing"
)

// DefaultKeep is Options.Keep in a new repository.
const DefaultKeep = 3

// Options say how to open a repository. It remembers URL, Keep and ValidFor from its next change on.
type Options struct {
	// Keys sign every change. One of them must have signed the repository's current state.
	// Without keys the repository can only be read, and Open does not wait for a publisher.
	Keys *Keys
	// ReplaceKeys accepts Keys that the repository's nodes do not know yet.
	ReplaceKeys bool
	// DropKeys accepts Keys that lack one of the current keys, which ends a rotation.
	DropKeys bool
	// Create accepts a directory that holds no repository yet, or does not exist.
	Create bool
	// Time, unless zero, stands in for the clock, and makes the output reproducible. It cannot be in the future.
	Time time.Time
	// URL is where nodes find the repository. Empty keeps the current one, unless ForgetURL is set.
	URL       string
	ForgetURL bool
	// Keep is how many upstream releases each distribution offers. Zero keeps the current number, at first 3.
	Keep int
	// ValidFor is how long nodes accept a signature. Zero keeps the current period; a negative one ends it.
	ValidFor time.Duration
	// Notify receives warnings and notices that it is waiting, one line each. It may be nil.
	Notify func(string)
}

// Repository is an open repository. It is not safe for concurrent use.
type Repository struct {
	dir     string
	options Options
	// locked is nil when the repository is only read.
	locked  *repostore.Dir
	catalog *repostore.Catalog
	read    repostore.Reader
}

// Open opens the repository in dir. With keys it waits for other publishers, holds
// them off until Close, and finishes a publish that was interrupted.
func Open(ctx context.Context, dir string, options Options) (*Repository, error) {
	if dir == "" {
		return nil, errors.New("no directory given for the repository")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if options.Notify == nil {
		options.Notify = func(string) {}
	}
	r := &Repository{dir: dir, options: options, read: repostore.DirReader(dir)}
	if options.Keys != nil {
		if err := options.Keys.checkOutside(dir); err != nil {
			return nil, err
		}
		if r.locked, err = repostore.Lock(ctx, dir, options.Notify); err != nil {
			return nil, err
		}
	}
	if err = r.load(); err == nil && options.Create && r.locked != nil {
		err = r.catalog.CheckDate() // A build cannot tell whose clock is wrong, and often runs unattended.
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Validate checks the settings, as Open does.
func (o Options) Validate() error {
	if o.Keep < 0 {
		return fmt.Errorf("cannot keep %d releases", o.Keep)
	}
	if o.ValidFor > 0 && o.ValidFor < time.Second {
		return fmt.Errorf("a signature cannot be valid for only %s", o.ValidFor)
	}
	if err := checkTime(o.Time); err != nil {
		return err
	}
	if o.URL == "" {
		return nil
	}
	// The URL is published, and pasted into root shells.
	parsed, err := url.Parse(o.URL)
	switch {
	case strings.Contains(o.URL, "@"):
		return errors.New("the repository's URL is published, so it cannot hold a login; put that in /etc/apt/auth.conf.d on the nodes")
	case err != nil || parsed.Scheme == "" || parsed.Opaque != "" || parsed.Host == "" && parsed.Path == "" || strings.ContainsFunc(o.URL, unsafeInURL):
		return fmt.Errorf("bad repository URL %q: want one such as https://apt.example.org/mofed, with any special characters percent-encoded", o.URL)
	}
	return nil
}

func unsafeInURL(r rune) bool {
	return r <= ' ' || r >= 0x7f || strings.ContainsRune("\"'`$\\<>|&;(){}*?#!^", r)
}

func (r *Repository) load() error {
	catalog, err := repostore.ReadCatalog(r.dir)
	switch {
	case errors.Is(err, repostore.ErrNoRepository) && r.options.Create:
		r.catalog = &repostore.Catalog{Settings: repostore.Settings{Keep: DefaultKeep}}
		if r.locked == nil {
			return nil
		}
		return r.locked.CheckUnused()
	case err != nil:
		return err
	}
	r.catalog = catalog
	if r.locked == nil {
		return nil
	}
	// The catalog's content is about to be signed again, so first check that one of these keys signed it.
	keyring := r.options.Keys.keyring()
	if r.options.ReplaceKeys {
		keyring = catalog.Keyring.Public
	}
	_, err = signing.VerifyClear(keyring, catalog.Signed)
	if errors.Is(err, signing.ErrUnknownSigner) {
		return fmt.Errorf("%s is signed by %s, and its nodes would refuse %s; pass the repository's key with --key, "+
			"or both keys to rotate; if it is lost, see mofedeb repo resign --replace-keys",
			r.dir, strings.Join(catalog.Keyring.Fingerprints, " and "), strings.Join(r.options.Keys.Fingerprints(), " and "))
	}
	if err != nil {
		return fmt.Errorf("%s was changed after it was signed (%w); restore it from a copy", filepath.Join(r.dir, repostore.CatalogName), err)
	}
	return r.checkNodesCanFollow()
}

// Close releases the lock. If nothing was published, the directory is as Open found it.
func (r *Repository) Close() error {
	locked := r.locked
	if r.locked = nil; locked == nil {
		return nil
	}
	return locked.Close()
}

// TempDir returns a new directory that lasts until Close. Packages written there with mode 0644 are published without a copy.
func (r *Repository) TempDir() (string, error) {
	if err := r.checkWritable(); err != nil {
		return "", err
	}
	return r.locked.TempDir()
}

// Fingerprints returns the fingerprints of the keys that signed the published state.
func (r *Repository) Fingerprints() []string { return slices.Clone(r.catalog.Keyring.Fingerprints) }

func (r *Repository) checkWritable() error {
	if r.locked == nil {
		return errors.New("the repository is closed, or was opened without keys")
	}
	return nil
}

func (r *Repository) warnf(format string, args ...any) {
	r.options.Notify("warning: " + fmt.Sprintf(format, args...))
}

// settings are the stored ones, overridden by the options.
func (r *Repository) settings() repostore.Settings {
	settings := r.catalog.Settings
	if r.options.URL != "" || r.options.ForgetURL {
		settings.URL = strings.TrimRight(r.options.URL, "/")
	}
	if r.options.Keep > 0 {
		settings.Keep = r.options.Keep
	}
	if r.options.ValidFor != 0 {
		settings.ValidFor = int64(max(r.options.ValidFor, 0) / time.Second)
	}
	return settings
}

// resolve follows the symbolic links in as much of name as exists.
func resolve(name string) string {
	name, _ = filepath.Abs(name)
	if _, err := os.Lstat(name); err != nil && filepath.Dir(name) != name {
		return filepath.Join(resolve(filepath.Dir(name)), filepath.Base(name))
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}
