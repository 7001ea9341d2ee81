package upstream

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestResolve(t *testing.T) {
	root := t.TempDir()
	for _, dir := range []string{
		"mlnx_ofed/5.9-0.5.6.0/debian11.3/x86_64",
		"mlnx_ofed/24.10-1.1.4.0/debian12.1/amd64",
		"mlnx_ofed/24.10-1.1.4.0/debian12.5/amd64",
		"mlnx_ofed/24.10-1.1.4.0.105/debian12.5/x86_64",
		"doca/2.9.3/debian12.5/x86_64",
		"doca/2.10.0/debian12.5/x86_64",
		"doca/3.2.1-044418/debian13/x86_64",
		"doca/3.2.2/debian13/arm64-sbsa",
		"doca/3.2.2/debian13/arm64-dpu",
		"doca/3.2.2/debian13/x86_64",
		"doca/3.2.2-4.13.2-13878/ubuntu24.04/aarch64",
		"doca/3.20.0/ubuntu24.04/x86_64",
		"doca/latest-3.2-LTS/debian13/x86_64",
	} {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	server := httptest.NewServer(http.FileServer(http.Dir(root)))
	defer server.Close()

	for question, want := range map[string]string{
		"mofed:24.10-1.1.4.0 bookworm amd64": "/mlnx_ofed/24.10-1.1.4.0/debian12.5/amd64/",
		"mofed:24.10 bookworm amd64":         "/mlnx_ofed/24.10-1.1.4.0.105/debian12.5/x86_64/",
		"doca:latest bookworm amd64":         "/doca/2.10.0/debian12.5/x86_64/",
		"DOCA:3.2 trixie arm64":              "/doca/3.2.2/debian13/arm64-sbsa/",
		"doca:3.2 trixie arm64 foreign":      "/doca/3.2.2/debian13/arm64-sbsa/",
		"doca:3.2.1 trixie amd64":            "/doca/3.2.1-044418/debian13/x86_64/",
		"doca:2.9.3 trixie amd64 foreign":    "/doca/2.9.3/debian12.5/x86_64/",
		"doca:2.9.3 trixie amd64":            "has no packages for trixie, only for debian12.5",
		"doca:2.9.3 bookworm arm64":          "has no packages for bookworm on arm64",
		"doca:4.0 trixie amd64":              "there is no release doca:4.0; name one that exists, such as doca:3.20.0",
		"doca:../x trixie amd64":             "is not a release name",
	} {
		for _, site := range []Site{{server.URL}, {"file://" + root + "/"}} {
			words := strings.Fields(question)
			var found Repository
			name, err := ParseName(words[0])
			if err == nil {
				found, err = site.Resolve(t.Context(), name, words[1], words[2], len(words) > 3)
			}
			if err != nil && !strings.Contains(err.Error(), want) || err == nil && !strings.HasSuffix(found.URL, want) {
				t.Errorf("%s: got %q, %v; want %q", question, found.URL, err, want)
			}
		}
	}
}

const page = `<a href="?C=N;O=D">Name</a> <a href="/public/repo/">Parent Directory</a> <a href="../">..</a>
<A HREF='3.4.1/'>3.4.1/</A> <a href=./3.2.1%2D044418>3.2.1-04..&gt;</a> <a href="/public/repo/doca/2.9.3/">x</a>
<a href="3.4.1/"><img></a> <a href="http://other.invalid/public/repo/doca/9.9/">9.9</a> <a href="1.0/deeper/">x</a>`

var pageURL = url.URL{Scheme: "http", Host: "site.invalid", Path: "/public/repo/doca/"}

func TestParseListing(t *testing.T) {
	if got, want := parseListing(&pageURL, page), []string{"2.9.3", "3.2.1-044418", "3.4.1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzParseListing(f *testing.F) {
	f.Add(page)
	f.Fuzz(func(t *testing.T, page string) {
		for _, name := range parseListing(&pageURL, page) {
			if !filepath.IsLocal(name) || url.PathEscape(name) != name {
				t.Errorf("accepted %q", name)
			}
		}
	})
}

func TestFindDistribution(t *testing.T) {
	for text, want := range map[string]string{
		"2.9.3-021000-24.10-debian125":                    "debian12.5",
		"3.2.2-035000-25.10-debian13":                     "debian13",
		"2.9.3-021000-24.10-ubuntu2204":                   "ubuntu22.04",
		"MLNX_OFED_LINUX-24.04-0.6.6.0-debian12.1-x86_64": "debian12.1",
		"/debian11/mirror/doca/3.2.2/debian13/x86_64/":    "debian13",
		"/debian/pool": "",
	} {
		if got := FindDistribution(text); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
