package apt_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"mofedeb/internal/debian/apt"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

func TestADetectedProxyTravelsAsItsAnswer(t *testing.T) {
	dir := t.TempDir()
	repotest.Check(t, os.WriteFile(dir+"/detect", []byte("#!/bin/sh\necho http://127.0.0.1:3142\n"), 0o755))
	repotest.Check(t, os.WriteFile(dir+"/apt.conf", fmt.Appendf(nil, `Dir::Etc %q; APT::Sandbox::User "root"; Acquire::http::Proxy-Auto-Detect %q;`, dir, dir+"/detect"), 0o644))
	t.Setenv("APT_CONFIG", dir+"/apt.conf")
	network, err := apt.AskNetwork(t.Context(), []string{"http://m.example/debian", "file:/srv/debian"})
	repotest.Check(t, err)
	testenv.Contains(t, network.Config("/"), `Acquire::http::Proxy::m.example "http://127.0.0.1:3142";`)
	if strings.Contains(network.Config("/"), dir+"/detect") {
		t.Errorf("a root would run the host's program:\n%s", network.Config("/"))
	}
}
