package check_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/jobs/check"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/resolver"
)

// publish adds a release that also has a package with one file.
func publish(t *testing.T, repo *repotest.Repo, version, depends, path, content string, declared resolver.Declaration) {
	t.Helper()
	_, err := repo.TryAdd(repotest.Build(version), func(build aptrepo.Build, c *aptrepo.Content) {
		c.Packages = append(c.Packages, repotest.Deb(t, "mofed-extra", "1+mofedeb"+build.Revision, "amd64", depends, path[1:], content))
		c.Manifest, _ = json.Marshal(map[string]any{"format": 1, "proof": resolver.Proof{
			Declared: map[string]resolver.Declaration{"mofed-extra": declared, "mofed-libstack": {Kernel: true}},
		}})
	})
	repotest.Check(t, err)
}

func options(t *testing.T, repo *repotest.Repo) check.Options {
	return check.Options{Dir: repo.Dir, Source: debindex.Options{Suite: "bookworm", CacheDir: testenv.CacheDir(t)}}
}

func TestEveryOfferedReleaseIsProvedFromItsFiles(t *testing.T) {
	program, err := os.ReadFile("/bin/sh")
	repotest.Check(t, err)
	repo := repotest.New(t)
	publish(t, repo, "24.04-1", "", "/usr/bin/ibsim", string(program), resolver.Declaration{})
	publish(t, repo, "24.07-1", "mofed-libstack", "/opt/mofed/bin/ibsim", "", resolver.Declaration{UserSpace: true})
	publish(t, repo, "24.10-1", "", "/opt/mofed/bin/ibsim", string(program), resolver.Declaration{External: []string{"*"}})

	result, err := check.Run(t.Context(), options(t, repo))
	repotest.Check(t, err)
	if result.OK || len(result.Releases) != 3 {
		t.Fatalf("%+v", result)
	}
	repotest.Check(t, result.Releases[0].Proof.Err())
	repotest.WantError(t, result.Releases[1].Proof.Err(), "mofed-extra pulls in the kernel driver")
	repotest.WantError(t, result.Releases[2].Proof.Err(), "Debian's ibsim-utils both ship /usr/bin/ibsim", "needs libc.so.6")
}

func TestANodeAndChosenPackages(t *testing.T) {
	repo := repotest.New(t)
	publish(t, repo, "24.10-1", "postfix", "/opt/mofed/x", "", resolver.Declaration{})
	status := filepath.Join(t.TempDir(), "status")
	repotest.Check(t, os.WriteFile(status, []byte(
		"Package: site-mail\nStatus: install ok installed\nArchitecture: all\nVersion: 1\nProvides: mail-transport-agent\n"), 0o644))

	for want, edit := range map[string]func(*check.Options){
		"":          func(o *check.Options) { o.With = []string{"libopenmpi-dev"} },
		"sendmail":  func(o *check.Options) { o.With = []string{"sendmail-bin"} },
		"site-mail": func(o *check.Options) { o.StatusFile = status },
	} {
		o := options(t, repo)
		edit(&o)
		result, err := check.Run(t.Context(), o)
		repotest.Check(t, err)
		if result.OK != (want == "") {
			t.Fatalf("%q: %v", want, result.Releases[0].Proof.Err())
		} else if !result.OK {
			repotest.WantError(t, result.Releases[0].Proof.Err(), "mofed-extra needs postfix", want)
		}
	}
}

func TestADamagedRepositoryProvesNothing(t *testing.T) {
	repo := repotest.New(t)
	build := repo.Add("24.10-1")
	repo.Do(func(r *aptrepo.Repository) error {
		packages, err := r.Packages(build)
		repotest.Check(t, err)
		return os.Truncate(packages[0].Path, 100)
	})
	_, err := check.Run(t.Context(), options(t, repo))
	repotest.WantError(t, err, "is not sound")
}
