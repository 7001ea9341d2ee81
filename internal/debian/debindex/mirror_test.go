package debindex

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"mofedeb/internal/testkit/pgptest"
)

// A testMirror is a signed archive on the loopback interface.
type testMirror struct {
	t        *testing.T
	root     string
	key      *pgptest.Key
	options  Options
	requests atomic.Int32
	refusing atomic.Bool
}

const (
	mainPackages = "main/binary-amd64/Packages"
	mainContents = "main/Contents-amd64"
)

func newMirror(t *testing.T) *testMirror {
	m := &testMirror{t: t, root: t.TempDir(), key: pgptest.NewKey(t)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if m.requests.Add(1); m.refusing.Load() {
			http.Error(w, "closed", http.StatusForbidden)
			return
		}
		http.FileServer(http.Dir(m.root)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	m.options = Options{Suite: "test", Architecture: "amd64", Mirror: server.URL + "/debian", CacheDir: t.TempDir(), Keyring: m.key.File}
	m.publish("debian", "test", "", map[string]string{
		mainPackages:                     "Package: a\nVersion: 1\n",
		"non-free/binary-amd64/Packages": "Package: b\nVersion: 1\n",
		"main/binary-arm64/Packages":     "Package: foreign\nVersion: 1\n",
		mainContents:                     "bin/a          utils/a,non-free/utils/b\n",
		"main/Contents-all":              "usr/share/a b\tdoc/a\n",
	})
	m.publish("debian-security", "test-security", "", map[string]string{mainPackages: "Package: a\nVersion: 2\n", mainContents: ""})
	return m
}

func (m *testMirror) write(name string, data []byte) {
	name = filepath.Join(m.root, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		m.t.Fatal(err)
	}
	if err := os.WriteFile(name, data, 0o644); err != nil {
		m.t.Fatal(err)
	}
}

func (m *testMirror) publish(archive, suite, fields string, indexes map[string]string) {
	dir := path.Join(archive, "dists", suite)
	release := fmt.Sprintf("Codename: %s\nVersion: 12.5\nAcquire-By-Hash: yes\nDate: Sat, 10 Feb 2024 11:07:25 UTC\n%sSHA256:\n", suite, fields)
	for name, text := range indexes {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		fmt.Fprint(w, text)
		w.Close()
		sum := sha256.Sum256(packed.Bytes())
		m.write(path.Join(dir, name+".gz"), packed.Bytes())
		m.write(fmt.Sprintf("%s/%s/by-hash/SHA256/%x", dir, path.Dir(name), sum), packed.Bytes())
		release += fmt.Sprintf(" %x %d %s\n %x %d %s.gz\n", sha256.Sum256([]byte(text)), len(text), name, sum, packed.Len(), name)
	}
	m.write(dir+"/InRelease", m.key.Clearsign([]byte(release)))
}

func (m *testMirror) dropByHash() {
	if err := os.RemoveAll(filepath.Join(m.root, "debian/dists/test/main/by-hash")); err != nil {
		m.t.Fatal(err)
	}
}

func (m *testMirror) cached(pattern string) []string {
	names, _ := filepath.Glob(filepath.Join(m.options.CacheDir, "*/*", pattern))
	return names
}

// age makes the cached Release files older than freshFor.
func (m *testMirror) age() {
	past := time.Now().Add(-2 * freshFor)
	for _, name := range m.cached("*.InRelease") {
		if err := os.Chtimes(name, past, past); err != nil {
			m.t.Fatal(err)
		}
	}
}

// load sums up an archive in a line.
func (m *testMirror) load() string {
	archive, err := Load(m.t.Context(), m.options)
	if err != nil {
		return err.Error()
	}
	summary := ""
	for _, p := range archive.Packages {
		summary += p.Name + "=" + p.Version + " "
	}
	return summary + fmt.Sprint(archive.Contents.Owners("/usr/bin/a"), archive.Contents.Owners("/usr/share/a b"), archive.Missing)
}
