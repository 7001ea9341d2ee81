package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mofedeb/internal/bundle/unpack"
	"mofedeb/internal/bundle/upstream"
	"mofedeb/internal/fetch/blobcache"
	"mofedeb/internal/fetch/download"
)

const (
	parallelDownloads = 4
	licenceNotice     = "NVIDIA's licence applies to this download and to the packages made from it: read it before you install or pass them on"
)

func (r *reader) openName(ctx context.Context, location string) error {
	name, err := upstream.ParseName(location)
	if err != nil {
		return err
	}
	if r.opts.Suite == "" {
		return NoSuiteError{r.refuse("stands for one bundle per Debian release", "pass --suite")}
	}
	site := upstream.Site{URL: r.opts.VendorURL}
	found, err := site.Resolve(ctx, name, r.opts.Suite, r.wantedArchitecture(), r.opts.AllowForeign)
	if err != nil {
		return err
	}
	return r.openURL(ctx, found.URL)
}

func (r *reader) openURL(ctx context.Context, location string) error {
	r.Origin, r.downloaded = download.Redact(location), true
	u, err := url.Parse(location)
	if err != nil {
		return r.refuse("is not valid", "check its spelling")
	}
	if err := r.openCache(ctx); err != nil {
		return err
	}
	r.warn(licenceNotice)

	base := path.Base(u.Path)
	switch {
	case slices.Contains([]string{"InRelease", "Release", "Packages"}, base):
		return r.openRepository(ctx, u.JoinPath(".."))
	case strings.HasSuffix(u.Path, "/"):
		return r.openRepository(ctx, u)
	case u.RawQuery == "" && !slices.Contains([]string{".tgz", ".iso", ".deb", ".zip", ".tar", ".gz", ".xz", ".zst", ".bz2"}, path.Ext(base)):
		release, err := download.Bytes(ctx, u.JoinPath("Release").String(), download.Options{MaxSize: 1 << 20, Attempts: 1})
		if err == nil && strings.Contains(string(release), "SHA256:") {
			return r.openRepository(ctx, u)
		}
	}
	return r.openDownload(ctx, location)
}

func (r *reader) openCache(ctx context.Context) (err error) {
	dir := r.opts.CacheDir
	if dir == "" {
		if dir, err = r.workDir(ctx); err != nil {
			return err
		}
	}
	r.cache, err = blobcache.Open(ctx, filepath.Join(dir, "downloads"), r.opts.CacheLimit)
	return err
}

func (r *reader) openDownload(ctx context.Context, location string) error {
	r.opts.Progress.Step("Downloading %s", r.Origin)
	advance := func(done, total int64) { r.opts.Progress.Advance(done, total, fmt.Sprintf("%d MiB", done>>20)) }
	blob, err := r.cache.Fetch(ctx, location, download.Options{SHA256: r.opts.SHA256, Progress: advance})
	if err != nil {
		return adviseOnDownload(err)
	}
	r.SHA256 = blob.SHA256
	err = r.readArchive(ctx, blob.Path)
	if errors.As(err, new(*unpack.NotArchiveError)) || errors.Is(err, unpack.ErrTruncated) || errors.Is(err, unpack.ErrDamaged) {
		r.cache.Forget(location)
	}
	return err
}

func adviseOnDownload(err error) error {
	switch {
	case errors.Is(err, download.ErrChecksum):
		return fmt.Errorf("%w; check the URL and --sha256", err)
	case errors.Is(err, download.ErrNotFound), errors.Is(err, download.ErrTooLarge):
		return fmt.Errorf("%w; check the URL", err)
	case errors.Is(err, download.ErrForbidden):
		return fmt.Errorf("%w; check the URL, or download the file in a browser and give its path", err)
	case errors.Is(err, context.Canceled), errors.Is(err, fs.ErrPermission):
		return err
	}
	return fmt.Errorf("%w; check the network and the proxy settings, and run again to resume", err)
}

// openRepository reads an online flat repository. Only the packages that are wanted, and not yet cached, are downloaded.
func (r *reader) openRepository(ctx context.Context, base *url.URL) error {
	if r.Distribution = upstream.FindDistribution(base.Path); r.untilDistribution {
		return errDistributionKnown
	}
	files := onlineRepository{base}
	release, err := r.readRelease(ctx, files)
	if errors.Is(err, errUnsigned) {
		if release, err = files.read(ctx, "Release"); errors.Is(err, fs.ErrNotExist) {
			return r.refuse("has no Release file, so it is not an apt repository", "give the URL of the directory for one distribution and architecture, or of a bundle")
		} else if err == nil {
			err = r.acceptUnsigned()
		}
	}
	if err != nil {
		return err
	}
	r.SHA256 = hexSHA256(release)
	if err := r.checkSHA256(); err != nil {
		return err
	}
	listed, err := r.followRelease(ctx, files, release)
	if err != nil {
		return err
	}
	if err := r.choose(listed, evidence{names: []string{base.Path}}); err != nil || r.opts.IndexOnly {
		return err
	}
	return r.downloadDebs(ctx, base)
}

func (r *reader) downloadDebs(ctx context.Context, base *url.URL) error {
	var total int64
	limit := unpack.DefaultLimits().Bytes
	for _, d := range r.Debs {
		if total += min(d.Size, limit+1); total > limit {
			return fmt.Errorf("%w: its packages add up to more than %d MiB", unpack.ErrLimit, limit>>20)
		}
	}
	var bad faults
	err := r.eachDeb(ctx, "Downloading", parallelDownloads, func(ctx context.Context, d *Deb) error {
		blob, err := r.cache.Fetch(ctx, below(base, d.Path), download.Options{SHA256: d.SHA256, MaxSize: d.Size})
		switch {
		case err == nil:
			d.Path = blob.Path
		case errors.Is(err, download.ErrNotFound):
			bad.add(*d, false)
		case errors.Is(err, download.ErrChecksum), errors.Is(err, download.ErrTooLarge):
			bad.add(*d, true)
		default:
			return adviseOnDownload(err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return bad.report(r)
}

// below returns the URL of a file named relative to base. Whatever the name, the host stays the same.
func below(base *url.URL, name string) string {
	u := *base
	u.Path, u.RawPath = path.Join("/", base.Path, name), ""
	return u.String()
}

// onlineRepository is a flat repository on a server.
type onlineRepository struct {
	base *url.URL
}

func (o onlineRepository) read(ctx context.Context, name string) ([]byte, error) {
	data, err := download.Bytes(ctx, below(o.base, name), download.Options{MaxSize: maxIndexSize})
	// S3 answers 403 for a file that is absent, and most of the vendor's repositories have no InRelease.
	if errors.Is(err, download.ErrNotFound) || errors.Is(err, download.ErrForbidden) && name == "InRelease" {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, adviseOnDownload(err)
	}
	return data, nil
}

// keys tries the places where NVIDIA has kept its keys: in the repository, and at the roots above <product>/<version>/<distribution>/<architecture>.
func (o onlineRepository) keys(ctx context.Context, yield func([]byte) bool) {
	for _, name := range []string{
		"doca_keyring.gpg",
		"GPG-KEY-Mellanox.pub",
		"nvidia-doca-debian-gpg-public-key.asc",
		"RPM-GPG-KEY-Mellanox",
		"../../../../doca/public_keys/nvidia-doca-debian-gpg-public-key.gpg",
		"../../../../doca/GPG-KEY-Mellanox.pub",
		"../../../../../keys/GPG-KEY-Mellanox.pub",
	} {
		if data, err := download.Bytes(ctx, below(o.base, name), download.Options{MaxSize: maxKeySize}); err == nil && !yield(data) {
			return
		}
	}
}
