package debindex

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"mofedeb/internal/debian/linetable"
	"mofedeb/internal/testkit/pgptest"
)

const (
	firstState  = "a=1 b=1 a=2 [a b] [a] [test-updates]"
	secondState = "a=3 a=2 [c] [] [test-updates]"
)

func (m *testMirror) moveOn() {
	m.publish("debian", "test", "", map[string]string{mainPackages: "Package: a\nVersion: 3\n", mainContents: "usr/bin/a c\n"})
}

func (m *testMirror) expect(want string) {
	m.t.Helper()
	if got := m.load(); !strings.Contains(got, want) {
		m.t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAFreshCacheNeedsNoNetwork(t *testing.T) {
	m := newMirror(t)
	m.expect(firstState)
	m.requests.Store(0)
	m.expect(firstState)
	if _, err := List(t.Context(), m.options); err != nil || m.requests.Load() != 0 {
		t.Errorf("%d requests, %v", m.requests.Load(), err)
	}
}

func TestAnOldCacheIsRenewedAndPruned(t *testing.T) {
	m := newMirror(t)
	held, err := Load(t.Context(), m.options)
	if err != nil {
		t.Fatal(err)
	}
	m.moveOn()
	m.age()
	m.expect(secondState)
	if left := m.cached("indexes/*"); len(left) != 3 {
		t.Errorf("the cache holds %v", left)
	}
	if listing, err := List(t.Context(), m.options); err != nil || listing.Fingerprint() == held.Fingerprint() {
		t.Errorf("the fingerprint stayed: %v", err)
	}
	if len(held.Contents.Owners("/bin/a")) != 2 {
		t.Error("pruning broke an archive in use")
	}
}

func TestAMirrorThatMovedOnWithinTheHour(t *testing.T) {
	m := newMirror(t)
	if _, err := List(t.Context(), m.options); err != nil {
		t.Fatal(err)
	}
	m.dropByHash()
	m.moveOn()
	m.expect(secondState)
}

func TestAnUnreachableMirrorLeavesTheCacheInUse(t *testing.T) {
	m := newMirror(t)
	m.expect(firstState)
	m.age()
	m.refusing.Store(true)
	var said string
	m.options.Notify = func(line string) { said += line }
	m.expect(firstState)
	if !strings.Contains(said, "warning: using Debian's test index of 2024-02-10") {
		t.Errorf("it said %q", said)
	}
	m.options.CacheDir = t.TempDir()
	m.expect("cannot fetch Debian's test index")
}

func TestADamagedCacheHeals(t *testing.T) {
	m := newMirror(t)
	m.expect(firstState)
	for _, damage := range []func([]byte) []byte{
		func([]byte) []byte { return nil },
		func(data []byte) []byte { return data[:len(data)/2] },
		func(data []byte) []byte { return bytes.Replace(data, []byte("a"), []byte("x"), 1) },
	} {
		for _, name := range append(m.cached("indexes/*"), m.cached("*.InRelease")...) {
			data, _ := os.ReadFile(name)
			if err := os.WriteFile(name, damage(data), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		m.expect(firstState)
	}
}

func TestLoadsAtOnceDownloadOnce(t *testing.T) {
	m := newMirror(t)
	m.expect(firstState)
	once := m.requests.Swap(0)
	m.options.CacheDir = t.TempDir()
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { m.expect(firstState) })
	}
	if group.Wait(); m.requests.Load() != once {
		t.Errorf("%d requests, but one load makes %d", m.requests.Load(), once)
	}
}

func TestAFileMirrorIsAlwaysCurrent(t *testing.T) {
	m := newMirror(t)
	m.options.Mirror = "file://" + filepath.Join(m.root, "debian")
	m.expect(firstState)
	m.moveOn()
	m.expect(secondState)
}

func TestStaleContentsAreRefusedUnlessByHashHasThem(t *testing.T) {
	m := newMirror(t)
	m.write("debian/dists/test/"+mainContents+".gz", []byte("from the last point release"))
	m.expect(firstState)
	m.dropByHash()
	m.options.CacheDir = t.TempDir()
	m.expect("Contents-amd64 is not the file that its signed Release lists; name another --mirror, or pass --no-contents")
	m.options.NoContents = true
	m.expect("a=1 b=1 a=2 [] []")
}

func TestWhatCannotBeTrustedIsRefused(t *testing.T) {
	for want, spoil := range map[string]func(*testMirror){
		"debian-archive-keyring":               func(m *testMirror) { m.options.Keyring = pgptest.NewKey(t).File },
		"cannot read Debian's keyring":         func(m *testMirror) { m.options.Keyring += ".gone" },
		`has no suite "bokworm"`:               func(m *testMirror) { m.options.Suite = "bokworm" },
		"is no Debian suite":                   func(m *testMirror) { m.options.Suite = "../test" },
		"no packages for the architecture i86": func(m *testMirror) { m.options.Architecture = "i86" },
		"has no Contents files":                func(m *testMirror) { m.publish("debian", "test", "", map[string]string{mainPackages: ""}) },
		"expired on 2024-02-17": func(m *testMirror) {
			m.configureApt("")
			m.publish("debian-security", "test-security", "Valid-Until: Sat, 17 Feb 2024 11:07:25 UTC\n", map[string]string{mainPackages: ""})
		},
		`describes "test-security"`: func(m *testMirror) {
			other, _ := os.ReadFile(filepath.Join(m.root, "debian-security/dists/test-security/InRelease"))
			m.write("debian/dists/test/InRelease", other)
		},
		"Packages is not the file": func(m *testMirror) {
			m.write("debian/dists/test/"+mainPackages+".gz", []byte("Package: evil\n"))
			os.RemoveAll(filepath.Join(m.root, "debian/dists/test/main/binary-amd64/by-hash"))
		},
	} {
		m := newMirror(t)
		spoil(m)
		m.expect(want)
	}
}

func FuzzContents(f *testing.F) {
	f.Add([]byte("usr/lib/liba.so.1   libs/a,b\n./bin/x y\tc\n\n \t\nFILE LOCATION\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		var file bytes.Buffer
		if convertContents(&file, bytes.NewReader(text)) != nil {
			return
		}
		table, err := linetable.Open(bytes.NewReader(file.Bytes()), int64(file.Len()))
		if err != nil {
			t.Fatal(err)
		}
		contents := &Contents{tables: []*linetable.Table{table}}
		contents.Libraries("lib")
		if contents.Owners("/bin/x y"); contents.Err() != nil {
			t.Fatal(contents.Err())
		}
	})
}

func TestLocateFindsFilesOnTheirOwnMirror(t *testing.T) {
	m := newMirror(t)
	m.publish("debian-security", "test-security", "", map[string]string{mainPackages: "Package: a\nVersion: 2\nFilename: pool/a.deb\nSize: 7\nSHA256: ab"})
	archive, err := Load(t.Context(), m.options)
	if err != nil {
		t.Fatal(err)
	}
	got, err := archive.Locate(t.Context(), archive.Packages[2:])
	if want := (Download{m.options.Mirror + "-security/pool/a.deb", "ab", 7}); err != nil || got[0] != want {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := archive.Locate(t.Context(), archive.Packages); err == nil {
		t.Error("a package without Filename was located")
	}
}
