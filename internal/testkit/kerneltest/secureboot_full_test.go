//go:build full

package kerneltest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testvm"
)

func TestSecureBootLoadsOnlyWhatAnEnrolledKeySigned(t *testing.T) {
	kernel := testvm.Release(t, testvm.Root(t))
	o := publish(t, shelve(t)+"/24.04", "bookworm", kernel)
	files := map[string][]byte{}
	for _, signer := range []string{"nobody", "stranger", "cluster"} {
		if signer != "nobody" {
			newSigningKey(t, &o, signer)
		}
		result, _ := build(t, o)
		debs, _ := filepath.Glob(o.Dir + "/pool/" + strings.ReplaceAll(result.Package, "+", "?") + "/*/*.deb")
		for _, path := range debs {
			if pkg, content := debtest.Load(t, path); pkg.Control.Get("Version") == result.Version {
				files[signer+".ko"] = content["/lib/modules/"+kernel+"/updates/mofed/ib_core.ko"].Data
			}
		}
	}
	certificate, err := os.ReadFile(o.SignCertificate)
	must(t, err)
	before, after := testvm.SecureBoot(t, testvm.Machine{Files: files, Script: `
		for signer in nobody stranger cluster; do echo "$signer: $(insmod /$signer.ko 2>&1 && echo loaded)"; done`}, certificate)
	refused := func(signer string) string {
		return signer + ": insmod: ERROR: could not insert module /" + signer + ".ko: Key was rejected by service"
	}
	testenv.Contains(t, before, "SecureBoot enabled", refused("nobody"), refused("stranger"), refused("cluster"))
	testenv.Contains(t, after, "SecureBoot enabled", refused("nobody"), refused("stranger"), "cluster: loaded")
}
