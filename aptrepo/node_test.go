package aptrepo_test

import (
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

// A real node pastes the instructions, and lives through an upgrade, a downgrade and a key rotation.
func TestLifeOfANode(t *testing.T) {
	for suite, verifier := range map[string]string{
		"bookworm": `gpgv --keyring $keyring InRelease; gpgv --keyring $keyring Release.gpg Release`,
		"trixie":   `sqv --keyring $keyring --cleartext --output $(mktemp -u) InRelease; sqv --keyring $keyring --signature-file Release.gpg Release`,
	} {
		t.Run(suite, func(t *testing.T) {
			t.Parallel()
			r := repotest.New(t)
			repository := aptrepo.Handler(r.Dir)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if strings.HasSuffix(req.URL.Path, keyringFile) {
					t.Error("the node took its keys from the network")
				}
				repository.ServeHTTP(w, req)
			}))
			defer server.Close()
			r.Options.URL = server.URL
			add := func(version string) aptrepo.Build {
				build := repotest.Build(version)
				build.Suite = suite
				build, err := r.TryAdd(build, nil)
				repotest.Check(t, err)
				return build
			}
			node := testroot.New(t, suite)
			run := func(script string) string {
				t.Helper()
				out := node.Run(script)
				if strings.Contains(out, "W: ") || strings.Contains(out, "Err:") {
					t.Fatalf("apt complained:\n%s", out)
				}
				return out
			}
			wantRelease := func(version string) {
				t.Helper()
				if got := run(`cat /opt/mofed/bin/tool "/opt/mofed/lib/a file" /opt/mofed/release`); got != strings.Repeat(version+"\n", 3) {
					t.Fatalf("the node has\n%swant all of %s", got, version)
				}
			}

			first := add("24.04-1")
			node.Bind(r.Dir, "/mnt")
			run(`rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*; echo 'APT::Get::Assume-Yes "true";' >/etc/apt/apt.conf.d/yes`)
			r.Do(func(repository *aptrepo.Repository) error {
				testenv.Shellcheck(t, "#!/bin/sh\n"+repository.Instructions(suite)+first.PinInstructions())
				run("umask 077; test ! -e /usr/bin/sudo\n" + repository.Instructions(suite) + "apt-get install mofed-all")
				testenv.Contains(t, run("stat -c %a /etc/apt/sources.list.d/*; cat /etc/apt/sources.list.d/*"), "644\n", "\nArchitectures: "+runtime.GOARCH+"\n")
				return nil
			})
			wantRelease("24.04-1")
			run("keyring=/mnt/" + keyringFile + "; cd /mnt/dists/" + suite + "; " + verifier)

			// The newer release is built first, and shares mofed-tool's vendor version with the others.
			add("24.10-1")
			between := add("24.07-1")
			run("apt-get update; apt-get upgrade")
			wantRelease("24.10-1")
			run(between.PinInstructions())
			wantRelease("24.07-1")
			run(first.PinInstructions())
			wantRelease("24.04-1")
			run("rm /etc/apt/preferences.d/mofedeb; sed -i 's/^Suites:.*/&-24.07/' /etc/apt/sources.list.d/mofedeb.sources; apt-get update; apt-get upgrade")
			wantRelease("24.07-1")

			next := repotest.KeyFile(t)
			r.UseKeys(r.KeyFile, next)
			r.Resign()
			laggard := node.Fork()
			run("apt-get update; apt-get upgrade")
			r.UseKeys(next)
			_, err := r.TryAdd(repotest.Build("24.07-2"), nil)
			repotest.WantError(t, err, "no longer signs", "repo resign")
			laggard.Run("apt-get update --error-on=any")
			r.Options.DropKeys = true
			add("24.07-2")
			run("apt-get update; apt-get upgrade")
			wantRelease("24.07-2")
			if out, err := laggard.Try("apt-get update --error-on=any"); err == nil {
				t.Errorf("a node without the new key accepted it:\n%s", out)
			}
		})
	}
}
