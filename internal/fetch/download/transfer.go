package download

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

// A sink collects the bytes of one version of a file across attempts.
type sink interface {
	io.Writer
	size() int64
	// validator is the ETag or date of the version being collected, or empty if the server gave none.
	validator() string
	restart(validator string) error
	// staging returns an empty directory in which a Courier can put the file.
	staging() (string, error)
}

// temporary marks a failure that another attempt may get past.
type temporary struct{ error }

func (t temporary) Unwrap() error { return t.error }

func transfer(ctx context.Context, rawURL string, to sink, opts Options) error {
	u, err := url.Parse(rawURL)
	if err == nil && opts.Courier != nil && u.Scheme != "file" {
		return copyDelivered(ctx, rawURL, to, opts)
	}
	if err != nil || !IsURL(rawURL) {
		return errors.New("it is not a valid http, https or file URL")
	}
	if u.Scheme == "file" {
		return copyLocal(u.Path, to, opts)
	}
	client, err := newClient(opts.Proxy)
	if err != nil {
		return err
	}
	defer client.CloseIdleConnections()

	furthest, failures := to.size(), 0
	for {
		err := attempt(ctx, client, rawURL, to, opts)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if !errors.As(err, new(temporary)) {
			return err
		}
		if to.size() > furthest {
			furthest, failures = to.size(), 0
		}
		if failures++; failures == opts.Attempts {
			return fmt.Errorf("%w (tried %d times)", err, failures)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(opts.Backoff << (failures - 1)):
		}
	}
}

func newClient(proxy string) (*http.Client, error) {
	// With compression on, Go would unpack a .tgz served with Content-Encoding, and its checksum would be wrong.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true}
	if proxy != "" {
		u, err := url.Parse(proxy)
		if err != nil {
			return nil, errors.New("the proxy setting is not a valid URL")
		}
		transport.Proxy = http.ProxyURL(u)
	}
	return &http.Client{Transport: transport}, nil
}

func attempt(ctx context.Context, client *http.Client, rawURL string, to sink, opts Options) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(opts.Stall, func() { cancel(fmt.Errorf("no data for %s", opts.Stall)) })
	defer watchdog.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, rawURL, nil)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "mofedeb")
	if validator := to.validator(); to.size() > 0 && validator != "" {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", to.size()))
		request.Header.Set("If-Range", validator)
	} else if strings.HasPrefix(opts.Unless, `"`) {
		request.Header.Set("If-None-Match", opts.Unless)
	} else if opts.Unless != "" {
		request.Header.Set("If-Modified-Since", opts.Unless)
	}
	response, err := client.Do(request)
	if err != nil {
		return connectionError(err)
	}
	defer response.Body.Close()
	if err := position(to, response); err != nil {
		return err
	}
	total := response.ContentLength
	if total >= 0 {
		total += to.size()
	}
	return pump(to, response.Body, total, opts, func() { watchdog.Reset(opts.Stall) })
}

func connectionError(err error) error {
	if withURL := new(url.Error); errors.As(err, &withURL) {
		err = withURL.Err // the URL may hold a token
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return err
	}
	return temporary{err}
}

// position makes the sink end where the response's body begins.
func position(to sink, response *http.Response) error {
	status := response.StatusCode
	refusal := fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
	switch {
	case status == http.StatusOK:
		return to.restart(validatorOf(response.Header))
	case status == http.StatusPartialContent && strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", to.size())):
		return nil
	case status == http.StatusPartialContent, status == http.StatusRequestedRangeNotSatisfiable:
		if err := to.restart(""); err != nil {
			return err
		}
		return temporary{refusal}
	case status == http.StatusNotModified:
		return ErrUnchanged
	case status == http.StatusForbidden:
		return ErrForbidden
	case status == http.StatusNotFound, status == http.StatusGone:
		return ErrNotFound
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500:
		return temporary{refusal}
	}
	return refusal
}

func validatorOf(header http.Header) string {
	if tag := header.Get("ETag"); tag != "" && !strings.HasPrefix(tag, "W/") { // If-Range takes no weak tag
		return tag
	}
	return header.Get("Last-Modified")
}

func copyDelivered(ctx context.Context, rawURL string, to sink, opts Options) error {
	dir, err := to.staging()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := opts.Courier(ctx, rawURL, dir+"/file", opts.MaxSize); err != nil {
		return err
	}
	return copyLocal(dir+"/file", to, opts)
}

func copyLocal(path string, to sink, opts Options) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNotFound
	} else if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := to.restart(""); err != nil {
		return err
	}
	return pump(to, file, info.Size(), opts, func() {})
}

// pump copies the body. Only a failure to read is temporary: retrying does not empty a full disk.
func pump(to sink, from io.Reader, total int64, opts Options, alive func()) error {
	tooLarge := fmt.Errorf("%w of %d bytes", ErrTooLarge, opts.MaxSize)
	if total > opts.MaxSize {
		return tooLarge
	}
	buffer := make([]byte, 128<<10)
	for {
		n, readErr := from.Read(buffer)
		if to.size()+int64(n) > opts.MaxSize {
			return tooLarge
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return err
		}
		alive()
		opts.Progress(to.size(), total)
		if readErr == io.EOF {
			return nil
		} else if readErr != nil {
			return temporary{fmt.Errorf("the transfer broke off: %w", readErr)}
		}
	}
}
