// Package download fetches http, https and file URLs, with retries, resumption, a size limit and an optional checksum.
package download

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"
)

// Errors that callers can test for with errors.Is.
var (
	ErrNotFound  = errors.New("not found")
	ErrForbidden = errors.New("the server answered 403 Forbidden")
	ErrTooLarge  = errors.New("larger than the limit")
	ErrChecksum  = errors.New("wrong SHA256")
	ErrUnchanged = errors.New("unchanged")
)

// Options tune one download. The zero value is usable.
type Options struct {
	SHA256   string                  // expected digest in hex; empty accepts any
	MaxSize  int64                   // default 16 GiB for File, 256 MiB for Bytes
	Progress func(done, total int64) // total is -1 while unknown
	Unless   string                  // the Validator of an earlier download: if the file is still that one, fail with ErrUnchanged
	Proxy    string                  // overrides http_proxy, https_proxy and no_proxy
	Attempts int                     // failures in a row, without progress, before giving up; default 4
	Backoff  time.Duration           // the first pause, doubled each time; default half a second
	Stall    time.Duration           // silence after which a connection is dropped; default one minute
	Courier  Courier                 // if set, does the fetching, and the proxy and retries are its affair
}

// A Courier is another program that fetches a URL to a file. It fails with ErrNotFound or ErrTooLarge where they apply.
type Courier func(ctx context.Context, url, dest string, maxSize int64) error

// Result describes a finished download.
type Result struct {
	SHA256    string
	Size      int64
	Validator string // the server's ETag or date for the file, if any
}

// File downloads rawURL to dest, which appears only once it is complete and checked.
// An interrupted download stays beside dest, and the next call resumes it.
func File(ctx context.Context, rawURL, dest string, opts Options) (Result, error) {
	part, err := openPartial(ctx, dest)
	if err != nil {
		return Result{}, describe(rawURL, err)
	}
	defer part.close()

	resumed := part.size() > 0
	result, err := part.fill(ctx, rawURL, opts)
	if resumed && errors.Is(err, ErrChecksum) {
		// The bytes from the earlier run may be the damaged ones.
		result, err = part.fill(ctx, rawURL, opts)
	}
	if err == nil {
		err = part.commit()
	}
	return result, describe(rawURL, err)
}

// Bytes downloads a small file into memory.
func Bytes(ctx context.Context, rawURL string, opts Options) ([]byte, error) {
	var buffer memory
	if err := transfer(ctx, rawURL, &buffer, opts.withDefaults(256<<20)); err != nil {
		return nil, describe(rawURL, err)
	}
	sum := sha256.Sum256(buffer.Bytes())
	if err := opts.check(hex.EncodeToString(sum[:])); err != nil {
		return nil, describe(rawURL, err)
	}
	return buffer.Bytes(), nil
}

// IsURL reports whether location is something this package can fetch.
func IsURL(location string) bool {
	lower := strings.ToLower(location)
	return strings.HasPrefix(lower, "http://") || strings.HasPrefix(lower, "https://") || strings.HasPrefix(lower, "file:/")
}

// Redact returns a URL fit for logs and manifests: without credentials, and without the query, which may hold a token.
func Redact(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return "the URL"
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}

func describe(rawURL string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot download %s: %w", Redact(rawURL), err)
}

func (o Options) withDefaults(maxSize int64) Options {
	if o.MaxSize <= 0 {
		o.MaxSize = maxSize
	}
	if o.Attempts <= 0 {
		o.Attempts = 4
	}
	if o.Backoff <= 0 {
		o.Backoff = 500 * time.Millisecond
	}
	if o.Stall <= 0 {
		o.Stall = time.Minute
	}
	if o.Progress == nil {
		o.Progress = func(int64, int64) {}
	}
	return o
}

func (o Options) check(digest string) error {
	if o.SHA256 != "" && !strings.EqualFold(o.SHA256, digest) {
		return fmt.Errorf("%w: got %s, expected %s", ErrChecksum, digest, o.SHA256)
	}
	return nil
}

// memory is the sink behind Bytes.
type memory struct {
	bytes.Buffer
	tag string
}

func (m *memory) size() int64       { return int64(m.Len()) }
func (m *memory) validator() string { return m.tag }

// staging may use /tmp, since the file is about to be held in memory anyway.
func (m *memory) staging() (string, error) { return os.MkdirTemp("", "mofedeb-download-") }

func (m *memory) restart(validator string) error {
	m.Reset()
	m.tag = validator
	return nil
}
