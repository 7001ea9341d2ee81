package aptrepo_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/testkit/repotest"
)

func TestServeOffersOnlyTheRepository(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	r.Add("24.04-1")
	shell(t, r.Dir, "echo x >notes.txt; mkdir .staging; echo x >.staging/index.html; ln -s "+r.KeyFile+" dists/link")
	strays := []string{"/dists/key.asc", "/dists/bookworm/Release.old", "/pool/key/0123456789abcdef/key.asc", "/dists/bookworm/by-hash/SHA256/" + strings.Repeat("0", 64)}
	for _, name := range append(strays, "/"+keyringFile) {
		shell(t, r.Dir, "install -D "+r.KeyFile+" ."+name)
	}
	shell(t, r.Dir, "ln -sf ../key.asc dists/bookworm/Release.gpg")
	if problems := strings.Join(r.Problems(), "\n"); strings.Count(problems, "is a secret key") != len(strays) {
		t.Errorf("verify misses a stray key:\n%s", problems)
	}
	server := httptest.NewServer(aptrepo.Handler(r.Dir))
	defer server.Close()
	request := func(method, path string) (int, string) {
		req, err := http.NewRequest(method, server.URL+path, nil)
		repotest.Check(t, err)
		response, err := server.Client().Do(req)
		repotest.Check(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		repotest.Check(t, err)
		return response.StatusCode, string(body)
	}
	for _, path := range append(strays, "/dists/bookworm/Release.gpg", "/notes.txt", "/.staging/index.html", "/dists/link", "/dists/bookworm", "/dists/../notes.txt", "/pool/") {
		if status, _ := request("GET", path); status != http.StatusNotFound {
			t.Errorf("%s: status %d", path, status)
		}
	}
	if status, _ := request("PUT", "/index.html"); status != http.StatusMethodNotAllowed {
		t.Errorf("PUT: status %d", status)
	}
	if _, body := request("GET", "/"); body != r.Read("index.html") {
		t.Errorf("/ is %q", body)
	}
	if _, body := request("GET", "/mofedeb.sources"); !strings.Contains(body, "URIs: "+server.URL+"\n") {
		t.Errorf("the sources file does not lead to the server:\n%s", body)
	}
	if _, keyring := request("GET", "/"+keyringFile); keyring != string(r.Options.Keys.Trusted()[0]) {
		t.Errorf("the keyring is %q", keyring)
	}
	r.Add("24.04-2")
	for name, description := range r.Tree() {
		if strings.Contains(description, " ") && !slices.Contains(append(strays, "/notes.txt"), "/"+name) && name != "dists/link" {
			if status, _ := request("GET", "/"+name); status != http.StatusOK {
				t.Errorf("after a publish, %s: status %d", name, status)
			}
		}
	}
}
