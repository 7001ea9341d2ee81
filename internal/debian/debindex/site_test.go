package debindex

import (
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/apt"
	"mofedeb/internal/fetch/download"
	"mofedeb/internal/testkit/pgptest"
)

// configureApt makes the real apt read nothing but these settings, in which DIR is the mirror's directory.
func (m *testMirror) configureApt(settings string) {
	m.write("etc/apt.conf", []byte(strings.ReplaceAll(`Dir::Etc "DIR/etc"; Acquire::Retries "0"; APT::Sandbox::User "root";`+settings, "DIR", m.root)))
	m.t.Setenv("APT_CONFIG", filepath.Join(m.root, "etc/apt.conf"))
}

func TestAMirrorBehindAptsProxy(t *testing.T) {
	m := newMirror(t)
	proxy := httptest.NewServer(http.FileServer(http.Dir(m.root)))
	defer proxy.Close()
	m.refusing.Store(true)
	m.configureApt("")
	m.expect("403")
	m.configureApt(fmt.Sprintf("Acquire::http::Proxy %q;", proxy.URL))
	m.expect(firstState)
}

func TestAMirrorWithItsOwnCertificateAndAPassword(t *testing.T) {
	m := newMirror(t)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+":"+password != "site:secret" {
			http.Error(w, "no", http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(m.root)).ServeHTTP(w, r)
	}))
	defer server.Close()
	m.options.Mirror = server.URL + "/debian"
	m.configureApt("")
	m.expect("ertificate")
	m.write("ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	m.configureApt(`Acquire::https::CaInfo "DIR/ca.pem";`)
	m.expect("401")
	m.write("etc/auth.conf.d/site.conf", fmt.Appendf(nil, "machine %s login site password secret\n", server.Listener.Addr()))
	m.expect(firstState)
}

func TestAMirrorListWhoseFirstMirrorLacksTheSuite(t *testing.T) {
	m := newMirror(t)
	m.write("mirrors", fmt.Appendf(nil, "%s/gone\tpriority:1\n%[1]s\tpriority:2\n", m.options.Mirror))
	m.write("etc/sources.list", fmt.Appendf(nil, "deb mirror+file:%s/mirrors bookworm main\ndeb %s-security bookworm-security main\n", m.root, m.options.Mirror))
	m.write("lists/auxfiles/other", nil)
	m.configureApt(`Dir::State::lists "DIR/lists";`)
	m.options.Mirror = ""
	m.expect(firstState)
	if shared, _ := filepath.Glob(m.root + "/lists/auxfiles/*"); len(shared) != 1 {
		t.Errorf("downloads that run side by side share a copy of the list in apt's own state: %v", shared)
	}
}

func TestAptIsHeldToTheSizeLimit(t *testing.T) {
	m := newMirror(t)
	m.write("debian/large", make([]byte, 8<<20))
	_, err := download.Bytes(t.Context(), m.options.Mirror+"/large", download.Options{MaxSize: 100, Courier: apt.Courier()})
	if !errors.Is(err, download.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

// publishFlat writes a repository such as NVIDIA's for CUDA: flat, with no Contents.
func (m *testMirror) publishFlat(key *pgptest.Key, origin, packages string) string {
	release := fmt.Appendf(nil, "Origin: %s\nDate: Sat, 10 Feb 2024 11:07:25 UTC\nSHA256:\n %x %d Packages\n", origin, sha256.Sum256([]byte(packages)), len(packages))
	m.write(origin+"/Packages", []byte(packages))
	m.write(origin+"/InRelease", key.Clearsign(release))
	return strings.TrimSuffix(m.options.Mirror, "debian") + origin
}

func TestFurtherSources(t *testing.T) {
	m, key := newMirror(t), pgptest.NewKey(t)
	m.configureApt("")
	const cuda = "Package: cuda\nVersion: 12\nArchitecture: amd64\nFilename: ./cuda.deb\nSize: 7\nSHA256: ab\n"
	flat, own := m.publishFlat(key, "NVIDIA", cuda), m.publishFlat(key, "mofedeb", cuda)
	m.publish("debian", "test-backports", "Components: main\nArchitectures: amd64\n", map[string]string{
		mainPackages: "Package: a\nVersion: 9\nArchitecture: amd64\n", mainContents: "usr/bin/new admin/a\n",
	})
	m.write("unsigned/Packages", []byte(cuda))
	signer, inline := key.File, strings.ReplaceAll(strings.ReplaceAll("\n"+strings.TrimSpace(string(key.Public)), "\n\n", "\n.\n"), "\n", "\n ")
	const refused = "needs a Signed-By that names its key, or Trusted: yes"
	for _, tc := range []struct{ name, text, want string }{
		{"flat.list", fmt.Sprintf("deb [signed-by=%s] %s /", signer, flat), "cuda=12 [] " + flat + "/cuda.deb"},
		{"inline.sources", fmt.Sprintf("Types: deb\nURIs: %s\nSuites: ./\nSigned-By:%s\n", flat, inline), "cuda=12 []"},
		{"trusted.sources", fmt.Sprintf("Types: deb\nURIs: file:%s/unsigned\nSuites: ./\nTrusted: yes\n", m.root), "cuda=12 []"},
		{"backports.list", fmt.Sprintf("deb %s test-backports main", m.options.Mirror), "a=9 [a]"},
		{"own.list", fmt.Sprintf("deb [signed-by=%s] %s /", signer, own), "none"},
		{"unsigned.list", fmt.Sprintf("deb file:%s/unsigned ./", m.root), refused},
		{"no-key.list", fmt.Sprintf("deb %s /", flat), refused},
		{"other-key.list", fmt.Sprintf("deb [signed-by=%s] %s /", m.key.File, flat), refused},
	} {
		m.write(tc.name, []byte(tc.text))
		m.options.AptSources = []string{filepath.Join(m.root, tc.name)}
		got := "none"
		if archive, err := Load(t.Context(), m.options); err != nil {
			got = err.Error()
		} else if len(archive.Further) > 0 {
			got = fmt.Sprintf("%s=%s %v", archive.Further[0].Name, archive.Further[0].Version, archive.Contents.Owners("/usr/bin/new"))
			if files, err := archive.Locate(t.Context(), archive.Further); err == nil {
				got += " " + files[0].URL
			}
		}
		if !strings.Contains(got, tc.want) {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}
