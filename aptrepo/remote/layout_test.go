package remote_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"mofedeb/internal/testkit/repotest"
)

// layout checks what apt-transport-oci relies on: a layer of plain bytes for each file that apt asks for, titled with its path.
func layout(t *testing.T, p *place) {
	r := repotest.New(t)
	r.Add("24.04-1")
	p.push(r)
	request, err := http.NewRequest(http.MethodGet, p.proxy.URL+"/v2/"+p.name+"/manifests/stable", nil)
	repotest.Check(t, err)
	request.SetBasicAuth("test", "test-secret")
	request.Header.Set("Accept", "application/vnd.oci.image.manifest.v1+json")
	response, err := p.proxy.Client().Do(request)
	repotest.Check(t, err)
	defer response.Body.Close()
	var manifest v1.Manifest
	repotest.Check(t, json.NewDecoder(response.Body).Decode(&manifest))

	got, want := map[string]string{}, map[string]string{}
	for _, layer := range manifest.Layers {
		got[layer.Annotations["org.opencontainers.image.title"]] = string(layer.MediaType) + " " + layer.Digest.Hex
	}
	for name, description := range r.Tree() {
		if _, sum, isFile := strings.Cut(description, " "); isFile && sum != emptySHA256 {
			want[name] = "application/octet-stream " + sum
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the layers are\n%v\nwant\n%v", got, want)
	}

	// That transport is not in Debian, so real apt gets the layers, and nothing else, over HTTP.
	layers := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if got[req.URL.Path[1:]] == "" {
			http.NotFound(w, req)
			return
		}
		http.ServeFile(w, req, r.Dir+req.URL.Path)
	}))
	defer layers.Close()
	repotest.NewApt(t, layers.URL, "bookworm", r.Read(keyringFile)).Fetch()
}
