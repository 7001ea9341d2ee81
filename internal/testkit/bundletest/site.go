package bundletest

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"mofedeb/internal/testkit/vendortree"
)

// A Site is a loopback server with directory listings, standing in for the vendor's.
type Site struct {
	URL, Dir string

	t        testing.TB
	mutex    sync.Mutex
	requests []string
}

// NewSite starts an empty site.
func NewSite(t testing.TB) *Site {
	s := &Site{Dir: t.TempDir(), t: t}
	files := http.FileServer(http.Dir(s.Dir))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		s.requests = append(s.requests, r.URL.Path)
		s.mutex.Unlock()
		files.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Add puts a tree in a directory such as mlnx_ofed/24.04-0.6.6.0/debian12.1/x86_64, and returns its URL.
func (s *Site) Add(dir string, tree vendortree.Tree) string {
	check(s.t, tree.WriteDir(filepath.Join(s.Dir, dir)))
	return s.URL + "/" + dir + "/"
}

// Requests returns the paths asked for since the last call, sorted.
func (s *Site) Requests() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	paths := s.requests
	s.requests = nil
	slices.Sort(paths)
	return paths
}
