package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"os"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

// runRepo runs a command line, split at spaces, and returns its output and then its errors.
func runRepo(t *testing.T, wantStatus int, line string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if status := run(t.Context(), strings.Fields("mofedeb "+line), &stdout, &stderr); status != wantStatus {
		t.Fatalf("%s: exit status %d, want %d\n%s%s", line, status, wantStatus, &stdout, &stderr)
	}
	return stdout.String() + stderr.String()
}

func newRepoWithReleases(t *testing.T, versions ...string) *repotest.Repo {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("SOURCE_DATE_EPOCH", "0")
	r := repotest.New(t)
	for _, version := range versions {
		r.Add(version)
	}
	return r
}

func TestRepoCommands(t *testing.T) {
	r := newRepoWithReleases(t, "24.04-1", "24.10-1", "24.10-2")
	signed := r.Dir + " --key " + r.KeyFile
	testenv.Contains(t, runRepo(t, 0, "repo verify "+signed), "ok: ", r.Options.Keys.Fingerprints()[0])
	testenv.Contains(t, runRepo(t, 0, "repo list "+signed), "24.10-2  3         bookworm  amd64  2024-01-01  offered in bookworm, bookworm-24.10\n")
	testenv.Contains(t, runRepo(t, 0, "repo list "+r.Dir+" 24.10"), "mofed-tool      1.0+mofedeb3~deb12      BSD-2-Clause\n")
	testenv.Contains(t, runRepo(t, 0, "repo diff "+r.Dir), "from 24.10-1+", "to   24.10-2+", "0 added, 0 removed, 2 changed, 1 rebuilt")
	testenv.Contains(t, runRepo(t, 0, "repo diff "+r.Dir+" 24.04 24.10-1"), "rebuilt  mofed-tool      1.0+mofedeb1~deb12 -> 1.0+mofedeb2~deb12\n")

	before := r.Tree()
	testenv.Contains(t, runRepo(t, 0, "repo rollback --dry-run --to 24.04 "+r.Dir), "would withdraw 24.10-2+", "would withdraw 24.10-1+")
	if got := runRepo(t, 0, "repo prune --dry-run --keep 1 "+r.Dir); got != "would prune 24.10-1+mofedeb2 (bookworm, amd64)\n" {
		t.Errorf("got %q", got)
	}
	testenv.Contains(t, runRepo(t, 1, "repo rollback "+r.Dir), "pass the repository's key with --key")
	if !maps.Equal(before, r.Tree()) {
		t.Fatal("a dry run or a refusal changed the directory")
	}

	testenv.Contains(t, runRepo(t, 0, "repo rollback "+signed), "withdrew 24.10-2+", "The newest is now 24.10-1+", `Pin: version /\+mofedeb2~/`)
	testenv.Contains(t, runRepo(t, 0, "repo prune "+signed), "pruned 24.10-2+")
	testenv.Contains(t, runRepo(t, 0, "repo prune "+signed+" 24.04"), "pruned 24.04-1+")
	var listed struct{ Releases []aptrepo.Release }
	if err := json.Unmarshal([]byte(runRepo(t, 0, "repo list --json "+r.Dir)), &listed); err != nil || len(listed.Releases) != 1 || listed.Releases[0].Version != "24.10-1" {
		t.Errorf("listed %+v, %v", listed, err)
	}

	secret, err := os.ReadFile(r.KeyFile)
	repotest.Check(t, err)
	t.Setenv(keyVariable, string(secret))
	runRepo(t, 0, "repo resign --url https://apt.example.org/mofed/ --valid-for 14d "+r.Dir)
	testenv.Contains(t, r.Read("mofedeb.sources")+r.Read("dists/bookworm/Release"), "URIs: https://apt.example.org/mofed\n", "Valid-Until: ")
	if _, inherited := os.LookupEnv(keyVariable); inherited {
		t.Error("the key stayed in the environment")
	}
	t.Setenv(keyVariable, "")
	testenv.Contains(t, runRepo(t, 1, "repo resign "+r.Dir), "set but empty")
	repotest.Check(t, os.Unsetenv(keyVariable))

	repotest.Check(t, os.Remove(r.Dir+"/index.html"))
	testenv.Contains(t, runRepo(t, 1, "repo verify "+r.Dir), "index.html is missing")
}

func TestRepoUsage(t *testing.T) {
	r := newRepoWithReleases(t, "24.04-1")
	for _, line := range []string{
		"repo", "repo verify", "repo diff DIR 24.04", "repo rollback DIR 24.04", "repo prune DIR --keep 0", "repo resign DIR --valid-for soon",
		"repo resign DIR --url example.org", "publish DIR", "publish DIR /srv/apt", "repo pull DIR ftp://127.0.0.1/x",
	} {
		runRepo(t, 2, strings.Replace(line, "DIR", r.Dir, 1))
	}
	for _, command := range []string{"verify", "list", "diff", "rollback", "prune", "resign", "serve"} {
		testenv.Contains(t, runRepo(t, 1, "repo "+command+" "+r.Dir+"-typo"), "is not a mofedeb repository")
	}
	if made, _ := os.ReadDir(os.Getenv("XDG_CONFIG_HOME")); len(made) > 0 {
		t.Error("a mistake made a default key")
	}
}

func TestRepoServe(t *testing.T) {
	r := newRepoWithReleases(t, "24.04-1")
	ctx, interrupt := context.WithCancel(t.Context())
	output, stdout := io.Pipe()
	status := make(chan int)
	go func() {
		code := run(ctx, []string{"mofedeb", "repo", "serve", r.Dir, "--listen", "127.0.0.1:0"}, stdout, stdout)
		stdout.Close()
		status <- code
	}()
	line, _ := bufio.NewReader(output).ReadString('\n')
	_, url, ok := strings.Cut(strings.TrimSpace(line), " at ")
	if !ok {
		t.Fatalf("serve said %q", line)
	}
	if got := repotest.NewApt(t, url, "bookworm", r.Read("mofedeb-archive-keyring.gpg")).Fetch(); got != "24.04-1" {
		t.Errorf("apt fetched %s", got)
	}
	if interrupt(); <-status != 0 {
		t.Error("an interrupt is a failure")
	}
}

func TestPublishAndPull(t *testing.T) {
	r := newRepoWithReleases(t)
	_, err := r.TryAdd(repotest.Build("24.04-1"), func(_ aptrepo.Build, c *aptrepo.Content) { c.Packages[0].Redistributable = false })
	repotest.Check(t, err)
	location := " " + strings.Replace(repotest.Registry(t), "http", "oci", 1) + "/mofed --plain-http"
	runner := r.Elsewhere()
	runRepo(t, 1, "repo pull "+runner.Dir+location)
	runRepo(t, 0, "repo pull --if-exists "+runner.Dir+location)
	testenv.Contains(t, runRepo(t, 1, "publish "+r.Dir+location), "mofed-libstack may not be redistributed")
	runRepo(t, 0, "publish --allow-non-redistributable "+r.Dir+location)
	runRepo(t, 0, "repo pull --key "+r.KeyFile+" "+runner.Dir+location)
	if !maps.Equal(r.Tree(), runner.Tree()) {
		t.Error("the pulled repository differs")
	}
}

func TestOnlyResignDropsAKey(t *testing.T) {
	r := newRepoWithReleases(t, "24.04-1", "24.10-1")
	next := r.Dir + " --key " + repotest.KeyFile(t)
	runRepo(t, 0, "repo resign "+next+" --key "+r.KeyFile)
	for _, command := range []string{"repo prune ", "repo rollback "} {
		testenv.Contains(t, runRepo(t, 1, command+next), "no longer signs", "run mofedeb repo resign")
	}
	testenv.Contains(t, runRepo(t, 0, "repo resign "+next), "warning: key "+r.Options.Keys.Fingerprints()[0])
	testenv.Contains(t, runRepo(t, 0, "repo resign --replace-keys "+r.Dir+" --key "+r.KeyFile), "copy "+r.Dir+"/mofedeb-archive-keyring.gpg to /usr/share/keyrings")
}
