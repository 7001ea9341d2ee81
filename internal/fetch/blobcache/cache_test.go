package blobcache_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mofedeb/internal/fetch/blobcache"
	"mofedeb/internal/fetch/download"
)

// site serves its path followed by its version, and counts the files that it sends.
type site struct {
	*httptest.Server
	version, sent atomic.Int32
}

func newSite(t *testing.T) *site {
	s := new(site)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tag := fmt.Sprintf(`"%d"`, s.version.Load())
		if r.Header.Get("If-None-Match") != tag {
			s.sent.Add(1)
		}
		w.Header().Set("ETag", tag)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(fmt.Sprint(r.URL.Path, s.version.Load())))
	}))
	t.Cleanup(s.Close)
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string, limit int64) *blobcache.Cache {
	cache, err := blobcache.Open(t.Context(), dir, limit)
	must(t, err)
	return cache
}

func (s *site) want(t *testing.T, cache *blobcache.Cache, path string, pinned bool, content string, sent int32) blobcache.Blob {
	t.Helper()
	var options download.Options
	if pinned {
		options.SHA256 = fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	}
	blob, err := cache.Fetch(t.Context(), s.URL+path, options)
	must(t, err)
	if got, _ := os.ReadFile(blob.Path); string(got) != content || s.sent.Load() != sent {
		t.Fatalf("got %q after %d downloads, want %q after %d", got, s.sent.Load(), content, sent)
	}
	return blob
}

func TestADownloadIsRepeatedOnlyIfChangedDamagedOrForgotten(t *testing.T) {
	s, cache := newSite(t), open(t, t.TempDir(), 0)
	defer cache.Close()
	s.want(t, cache, "/a", false, "/a0", 1)
	s.want(t, cache, "/a", false, "/a0", 1)
	s.version.Add(1)
	blob := s.want(t, cache, "/a", false, "/a1", 2)
	must(t, os.WriteFile(blob.Path, []byte("bad"), 0o644))
	s.want(t, cache, "/a", false, "/a1", 3)
	cache.Forget(s.URL + "/a")
	s.want(t, cache, "/a", false, "/a1", 4)
	s.Close()
	s.want(t, cache, "/a", true, "/a0", 4)
}

func TestTheLastUserEvictsWhatWasUsedLongestAgo(t *testing.T) {
	s, dir := newSite(t), t.TempDir()
	first, second := open(t, dir, 4), open(t, dir, 4)
	a, b := s.want(t, first, "/a", true, "/a0", 1), s.want(t, first, "/b", true, "/b0", 2)
	must(t, os.Chtimes(a.Path, time.Time{}, time.Now().Add(-2*time.Hour)))
	must(t, os.Chtimes(b.Path, time.Time{}, time.Now().Add(-time.Hour)))
	must(t, first.Close())
	s.want(t, second, "/a", true, "/a0", 2)
	must(t, second.Close())
	third := open(t, dir, 0)
	defer third.Close()
	s.want(t, third, "/a", true, "/a0", 2)
	s.want(t, third, "/b", true, "/b0", 3)
}
