//go:build full

package doctor

import (
	"encoding/json"
	"strings"
	"testing"

	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testroot"
)

// Repacking patches the paths in libibverbs, and doctor has to read them back.
func TestRepackedProgramsGetTheirOwnStack(t *testing.T) {
	root := testroot.New(t, "bookworm")
	root.Bind(sampletest.Repository(t), "/repo")
	root.WriteFile("/usr/local/bin/mofedeb", testexe.Read(t), 0o755)
	root.Install("ibverbs-providers", "ibverbs-utils")
	root.Run(`echo 'deb [signed-by=/repo/mofedeb-archive-keyring.gpg] file:/repo bookworm non-free' >/etc/apt/sources.list.d/sample.list
apt-get update; apt-get install -y mofed-ibverbs-utils mofed-ibverbs-providers mofed-ucx mofed-env`)
	for script, wants := range map[string][]string{
		"mofedeb doctor --json --program ibv_devinfo":                                    {"ok shadowing: provider: /usr/lib/"},
		"mofedeb doctor --json --program /opt/mofed/bin/ibv_devinfo":                     {"ok shadowing: provider: /opt/mofed/lib/libibverbs/", "ok packages: valid"},
		". /opt/mofed/env.sh; mofedeb doctor --json --program ucx_info":                  {"ok shadowing: UCX: /opt/mofed/lib/", "ok shadowing: libibverbs: /opt/mofed/lib/"},
		". /opt/mofed/env-libs.sh; mofedeb doctor --json --program /usr/bin/ibv_devinfo": {"ok shadowing: provider: /opt/mofed/lib/", "info shadowing: the vendor's stack"},
	} {
		var report Report
		if err := json.NewDecoder(strings.NewReader(root.Run(script))).Decode(&report); err != nil {
			t.Fatal(err)
		}
		t.Run(script, func(t *testing.T) { expect(t, report, wants...) })
	}
}
