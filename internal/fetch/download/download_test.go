package download_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mofedeb/internal/fetch/download"
)

func content(word string) []byte { return bytes.Repeat([]byte(word), 50_000) }
func digest(data []byte) string  { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func send(w http.ResponseWriter, r *http.Request, data []byte) {
	w.Header().Set("ETag", `"`+digest(data)+`"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

func sendHalf(w http.ResponseWriter, data []byte) {
	w.Header().Set("ETag", `"`+digest(data)+`"`)
	w.Header().Set("Content-Length", fmt.Sprint(len(data)))
	_, _ = w.Write(data[:len(data)/2])
}

func wantOnly(t *testing.T, dest string, want []byte) {
	t.Helper()
	if got, err := os.ReadFile(dest); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d bytes that differ from the %d served, %v", len(got), len(want), err)
	}
	if entries, _ := os.ReadDir(filepath.Dir(dest)); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestRetriesAndResumes(t *testing.T) {
	data := content("abc")
	var calls atomic.Int32
	var resumedAt atomic.Value
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch calls.Add(1) {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			sendHalf(w, data)
		default:
			resumedAt.Store(r.Header.Get("Range"))
			send(w, r, data)
		}
	})
	dest := filepath.Join(t.TempDir(), "file")
	var done, total int64
	result, err := download.File(t.Context(), url, dest, download.Options{Backoff: 1, Progress: func(d, n int64) { done, total = d, n }})
	if err != nil || result.SHA256 != digest(data) || done != result.Size || total != result.Size || resumedAt.Load() != "bytes=75000-" {
		t.Fatalf("%+v, progress %d of %d, resumed at %v, %v", result, done, total, resumedAt.Load(), err)
	}
	wantOnly(t, dest, data)
}

func TestALaterRunNeverSplicesWrongBytes(t *testing.T) {
	first := content("abc")
	for name, c := range map[string]struct {
		second []byte
		damage []byte
	}{
		"the file changed upstream":   {second: content("xyz")},
		"the partial file is damaged": {second: first, damage: []byte("junk")},
		"the partial file is long":    {second: first, damage: content("longer")},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int32
			url := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if calls.Add(1) == 1 {
					sendHalf(w, first)
				} else {
					send(w, r, c.second)
				}
			})
			dest := filepath.Join(t.TempDir(), "file")
			if _, err := download.File(t.Context(), url, dest, download.Options{Attempts: 1}); err == nil {
				t.Fatal("half a file was accepted")
			}
			opts := download.Options{Backoff: 1}
			if c.damage != nil {
				opts.SHA256 = digest(c.second)
				if err := os.WriteFile(dest+".part", c.damage, 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if _, err := download.File(t.Context(), url, dest, opts); err != nil {
				t.Fatal(err)
			}
			wantOnly(t, dest, c.second)
		})
	}
}

func TestFailuresAreTypedLeaveNothingAndHideSecrets(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/absent" {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(content("abc")) // chunked, so the size is not announced
	})
	url = strings.Replace(url, "//", "//user:secret@", 1)
	for _, c := range []struct {
		url  string
		opts download.Options
		want error
	}{
		{url + "/absent?token=secret", download.Options{}, download.ErrNotFound},
		{"file://" + t.TempDir() + "/absent", download.Options{}, download.ErrNotFound},
		{url, download.Options{MaxSize: 100_000}, download.ErrTooLarge},
		{url, download.Options{SHA256: digest(nil)}, download.ErrChecksum},
	} {
		dir := t.TempDir()
		_, fileErr := download.File(t.Context(), c.url, dir+"/file", c.opts)
		_, bytesErr := download.Bytes(t.Context(), c.url, c.opts)
		for _, err := range []error{fileErr, bytesErr} {
			if !errors.Is(err, c.want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("got %v, want %v", err, c.want)
			}
		}
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			t.Errorf("%v left %v", c.want, entries)
		}
	}
}

func TestASilentServerIsGivenUpOn(t *testing.T) {
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	_, err := download.Bytes(t.Context(), url, download.Options{Stall: 10 * time.Millisecond, Attempts: 2, Backoff: 1})
	if err == nil || !strings.Contains(err.Error(), "no data for 10ms (tried 2 times)") {
		t.Fatal(err)
	}
}

func TestProxy(t *testing.T) {
	origin := serve(t, http.NotFound)
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL) })
	if got, err := download.Bytes(t.Context(), origin+"/a", download.Options{Proxy: proxy}); string(got) != origin+"/a" {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestConcurrentDownloadsToOneFile(t *testing.T) {
	data := content("abc")
	url := serve(t, func(w http.ResponseWriter, r *http.Request) { send(w, r, data) })
	dest := filepath.Join(t.TempDir(), "file")
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if _, err := download.File(t.Context(), url, dest, download.Options{SHA256: digest(data)}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	wantOnly(t, dest, data)
}
