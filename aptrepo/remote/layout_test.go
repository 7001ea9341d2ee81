package remote_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"mofedeb/internal/testkit/repotest"
)

// layout checks what apt-transport-oci relies on: a layer of plain bytes for each file, titled with its path.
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
		if _, sum, isFile := strings.Cut(description, " "); isFile {
			want[name] = "application/octet-stream " + sum
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the layers are\n%v\nwant\n%v", got, want)
	}
}
