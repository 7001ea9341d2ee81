package manifest_test

import (
	"testing"

	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/testkit/repotest"
)

func TestManifestFormats(t *testing.T) {
	m, err := manifest.Parse([]byte(`{"format":1,"release":"24.04-0.6.6.0","revision":"1","input":{"signed":true,"packages":{"ucx":"ab"}},
		"packages":[{"name":"mofed-ucx","vendor":{"name":"ucx"},"files":[{"path":"/opt/mofed/bin/a","from":"/usr/bin/a","runpath":["/opt/mofed/lib"]}],"sha256":"cd"}],
		"left_out":[{"vendor":"rdma-core","reason":"r","intended":true}]}`))
	if err != nil || !m.Input.Signed || m.Packages[0].Files[0].From != "/usr/bin/a" || m.Packages[0].SHA256 != "cd" || !m.LeftOut[0].Intended {
		t.Errorf("format 1 was read as %+v, %v", m, err)
	}
	_, err = manifest.Parse([]byte(`{"format":2,"packages":"other"}`))
	repotest.WantError(t, err, "format 2", "upgrade")
}
