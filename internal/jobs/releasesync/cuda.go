package releasesync

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"path"
	"path/filepath"

	"mofedeb/internal/bundle/upstream"
	"mofedeb/internal/fetch/download"
)

// A sourceBundle is the lock file's record of the sources that were compiled with CUDA.
type sourceBundle struct {
	URL    string `json:"url"`
	SHA256 string `json:"sha256"`
}

// fetchSources downloads a release's source bundle into dir. NVIDIA does not sign it, so
// the connection vouches for it the first time, and the lock file from then on.
func (s *syncer) fetchSources(ctx context.Context, job Job, dir string) (file string, fetched *sourceBundle, err error) {
	release, err := upstream.ParseName(job.Release)
	if err != nil {
		return "", nil, err
	}
	location, err := upstream.Site{URL: s.Config.VendorURL}.SourceBundle(ctx, release)
	if err != nil {
		return "", nil, err
	}
	shown, locked := download.Redact(location), s.lock.sourcesOf(job.Release)
	if locked == "" && !authenticated(location) {
		return "", nil, fmt.Errorf("%s is unsigned, and plain http does not show where it comes from; use an https or file vendor-url", shown)
	}
	s.Progress.Step("Downloading %s", shown)
	file = filepath.Join(dir, path.Base(location))
	result, err := download.File(ctx, location, file, download.Options{})
	if err != nil {
		return "", nil, err
	}
	if locked != "" && locked != result.SHA256 {
		return "", nil, fmt.Errorf("upstream has changed %s since the lock file recorded it; to accept that, remove the release from %s", shown, s.Config.Lock)
	}
	return file, &sourceBundle{shown, result.SHA256}, nil
}

// sourcesOf returns the recorded hash of a release's source bundle, which all its suites and architectures share.
func (l *lockFile) sourcesOf(release string) string {
	for _, in := range l.Inputs {
		if in.Release == release && in.Sources != nil {
			return in.Sources.SHA256
		}
	}
	return ""
}

func authenticated(location string) bool {
	u, err := url.Parse(location)
	return err == nil && (u.Scheme != "http" || u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}
