// Package bundle reads a vendor release in any form, checks it against its signed index, and lists its packages.
package bundle

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"mofedeb/internal/bundle/unpack"
	"mofedeb/internal/bundle/upstream"
	"mofedeb/internal/disk"
	"mofedeb/internal/fetch/blobcache"
	"mofedeb/internal/fetch/download"
	"mofedeb/internal/pgp"
	"mofedeb/internal/plaintext"
	"mofedeb/internal/progress"
)

// Options say what a bundle is wanted for, and what to trust.
type Options struct {
	Suite        string   // a bundle for another distribution is refused; empty accepts any
	Architecture string   // empty takes the bundle's, or the host's for a short name
	Exclude      []string // globs on vendor package names
	AllowForeign bool
	SHA256       string   // what Bundle.SHA256 must be; it stands in for a signature
	VendorKeys   []string // files of keys to trust besides NVIDIA's
	VendorURL    string   // where short names are looked up; there is no default
	CacheDir     string   // holds downloads and what is unpacked; empty keeps nothing
	CacheLimit   int64    // in bytes; default blobcache.DefaultLimit
	IndexOnly    bool     // download no packages of an online repository; their Path is then not a file
	Progress     *progress.Reporter

	pinned []string // replaces NVIDIA's fingerprints in this package's tests
}

// A Bundle is one vendor release for one target. Its files can be read until Close.
type Bundle struct {
	// Origin is the path, or the URL without credentials, that the bundle was read from.
	Origin string
	// Version is on the OFED scale even for DOCA, so that all releases sort together: 24.10-1.1.4.0, 25.10-2.4.1.0+doca3.2.2.035000.
	Version      string
	Series       string // 24.10
	Distribution string // debian12.5; empty if the bundle does not say
	Architecture string // amd64

	Debs     []Deb    // by name, one each
	Sources  []string // the source tarballs of a source bundle, which has no Debs
	Excluded []string // package names

	Signed bool
	Signer string // a fingerprint
	// SHA256 is that of the file, of an online repository's Release text, or of the list of a directory's packages.
	SHA256   string
	Warnings []string

	work  *disk.Scratch
	cache *blobcache.Cache
}

// A Deb is one vendor package.
type Deb struct {
	Name, Version, Architecture string
	Path, SHA256                string
	Size                        int64
}

// Open reads the bundle at location: a file, a directory, a URL, or a short name such as doca:3.2.2.
// Each error is one sentence that names the cause and the remedy.
func Open(ctx context.Context, location string, opts Options) (*Bundle, error) {
	r := &reader{Bundle: &Bundle{Origin: location}, opts: opts}
	err := r.checkOptions()
	if err == nil {
		err = r.open(ctx, location)
	}
	if err != nil {
		err = r.explain(err)
		r.Close()
		return nil, err
	}
	return r.Bundle, nil
}

// Close removes what was unpacked, and trims the download cache.
func (b *Bundle) Close() error {
	var err error
	if b.cache != nil {
		err = b.cache.Close()
		b.cache = nil
	}
	return errors.Join(err, b.work.Close())
}

// A reader holds the state of one Open.
type reader struct {
	*Bundle
	opts    Options
	trusted pgp.Keyring
	// downloaded is set for input from the network, which must be signed or have its checksum given.
	downloaded bool
	// container is the name of the bundle's directory or doca-host package, which may include the release's version.
	container string
	// untilDistribution stops the reading as soon as Distribution is known.
	untilDistribution bool
}

func (r *reader) checkOptions() (err error) {
	if r.opts.SHA256 != "" {
		if r.opts.SHA256, err = disk.ParseSHA256(r.opts.SHA256); err != nil {
			return fmt.Errorf("--sha256 %w", err)
		}
	}
	if err := plaintext.CheckGlobs(r.opts.Exclude...); err != nil {
		return fmt.Errorf("--exclude: %w", err)
	}
	r.opts.Architecture = upstream.DebianArchitecture(r.opts.Architecture)
	if r.trusted, err = pgp.ReadKeyring(r.opts.VendorKeys...); err != nil {
		return fmt.Errorf("cannot read --vendor-key: %w; give a file with a public key", err)
	}
	return nil
}

func (r *reader) open(ctx context.Context, location string) error {
	if u, err := url.Parse(location); err == nil && u.Scheme == "file" && u.Path != "" {
		location = u.Path
	}
	info, err := os.Stat(location)
	switch {
	case err == nil && info.IsDir():
		return r.openDirectory(ctx, location)
	case err == nil && info.Mode().IsRegular():
		return r.openFile(ctx, location)
	case err == nil:
		return r.refuse("is not a regular file or a directory", "save the bundle to a file first")
	case download.IsURL(location):
		return r.openURL(ctx, location)
	case upstream.IsName(location):
		return r.openName(ctx, location)
	case strings.Contains(location, "://"):
		r.Origin = download.Redact(location)
		return r.refuse("is not an http, https or file URL", "fetch it yourself and give its path")
	case errors.Is(err, os.ErrNotExist):
		return r.refuse("does not exist", "give a bundle's file, directory or URL, or a name such as doca:3.2.2")
	}
	return err
}

func (r *reader) openDirectory(ctx context.Context, dir string) error {
	tree, err := unpack.Directory(dir, unpack.DefaultLimits())
	if err != nil {
		return err
	}
	if r.container, err = topOf(dir); err != nil {
		return err
	}
	if err := r.readTree(ctx, tree, &unpack.Unpacker{Limits: unpack.DefaultLimits()}, dir); err != nil {
		return err
	}
	if r.SHA256, err = r.digestOfContents(); err != nil {
		return err
	}
	return r.checkSHA256()
}

// topOf returns the last three parts of a directory's path: the user may have named DEBS, SOURCES or repo/pool.
func topOf(dir string) (string, error) {
	absolute, err := filepath.Abs(dir)
	parts := strings.Split(absolute, "/")
	return strings.Join(parts[max(len(parts)-3, 0):], "/"), err
}

func (r *reader) openFile(ctx context.Context, file string) (err error) {
	if r.SHA256, err = disk.SHA256(file); err != nil {
		return err
	}
	if err := r.checkSHA256(); err != nil {
		return err
	}
	return r.readArchive(ctx, file)
}

func (r *reader) checkSHA256() error {
	if r.opts.SHA256 != "" && r.opts.SHA256 != r.SHA256 {
		return r.refuse("has SHA256 "+r.SHA256+", not the "+r.opts.SHA256+" expected", "download it again, or correct --sha256")
	}
	return nil
}

// workDir returns the directory to unpack in, making it on first use.
func (r *reader) workDir(ctx context.Context) (dir string, err error) {
	if r.work == nil {
		if r.work, err = disk.NewScratch(ctx, r.opts.CacheDir); err != nil {
			return "", err
		}
	}
	return r.work.Path, nil
}

func (r *reader) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, plaintext.PrintableLine(fmt.Sprintf(format, args...)))
}
