package aptrepo_test

import (
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/testkit/repotest"
)

func wantStates(r *repotest.Repo, want ...string) {
	r.T.Helper()
	var got []string
	r.Do(func(repository *aptrepo.Repository) error {
		for _, release := range repository.Releases() {
			got = append(got, strings.Join(append([]string{release.Version, release.Revision, string(release.State)}, release.Distributions...), " "))
		}
		return nil
	})
	if !slices.Equal(got, want) {
		r.T.Fatalf("the releases are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func rollback(r *repotest.Repo, to string) error {
	return r.Try(func(repository *aptrepo.Repository) error {
		builds, err := repository.PlanRollback(aptrepo.Selection{Release: to})
		if err != nil {
			return err
		}
		return repository.Withdraw(r.T.Context(), builds...)
	})
}

func TestEachSeriesKeepsThreeAndPruneDeletesTheRest(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	for _, version := range []string{"24.10-1", "25.01-1", "25.01-2", "25.01-10", "25.01-11"} {
		r.Add(version)
	}
	var notes []string
	r.Options.Notify = func(note string) { notes = append(notes, note) }
	r.Add("25.01-0")
	if len(notes) != 1 || !strings.Contains(notes[0], "nodes do not see it") {
		t.Errorf("told %q of a release that is too old to be offered", notes)
	}
	offered := []string{"25.01-11 5 offered bookworm bookworm-25.01", "25.01-10 4 offered bookworm bookworm-25.01", "25.01-2 3 offered bookworm bookworm-25.01"}
	wantStates(r, append(offered, "25.01-1 2 superseded", "25.01-0 1.1 superseded", "24.10-1 1 offered bookworm-24.10")...)
	shell(t, r.Dir, "echo mine >pool/README")
	r.Prune()
	wantStates(r, append(offered, "25.01-1 2 pruned", "25.01-0 1.1 pruned", "24.10-1 1 offered bookworm-24.10")...)
	r.Verify()
	if debs, _ := filepath.Glob(r.Dir + "/pool/*/*/*.deb"); len(debs) != 4*3+1 || r.Read("pool/README") != "mine\n" {
		t.Errorf("the pool holds %q", debs)
	}
	if lts, newest := client(r, "bookworm-24.10").Fetch(), client(r, "bookworm").Fetch(); lts != "24.10-1" || newest != "25.01-11" {
		t.Errorf("followers got %s and %s", lts, newest)
	}
	if build := r.Add("25.01-1"); build.Revision != "2.1" {
		t.Errorf("a pruned release came back as revision %s", build.Revision)
	}
}

func TestSuitesAndArchitecturesShareADirectory(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	r.Add("24.10-1")
	for _, target := range [][2]string{{"bookworm", "arm64"}, {"trixie", "amd64"}} {
		build := repotest.Build("25.10-1")
		build.Suite, build.Architecture = target[0], target[1]
		_, err := r.TryAdd(build, nil)
		repotest.Check(t, err)
	}
	wantStates(r, "24.10-1 1 offered bookworm bookworm-24.10", "25.10-1 2 offered bookworm bookworm-25.10", "25.10-1 1 offered trixie trixie-25.10")
	if bookworm, trixie := client(r, "bookworm").Fetch(), client(r, "trixie").Fetch(); bookworm != "24.10-1" || trixie != "25.10-1" {
		t.Errorf("amd64 nodes got %s and %s", bookworm, trixie)
	}
	if sources := r.Read("mofedeb.sources"); strings.Count(sources, "Types: deb") != 2 || strings.Count(sources, "Enabled: no") != 1 {
		t.Errorf("want one enabled suite of two:\n%s", sources)
	}
	repotest.WantError(t, r.Try(func(repository *aptrepo.Repository) error {
		_, err := repository.Candidates(aptrepo.Selection{Release: "25.10"})
		return err
	}), "choose with --suite")
}

func TestClientsFollowARollback(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	r.Options.Keep = 1
	r.Add("24.04-1")
	repotest.WantError(t, rollback(r, ""), "nothing to go back to")
	repotest.WantError(t, rollback(r, "9.9"), "has no release 9.9")
	r.Add("24.04-2")
	r.Add("24.07-1")
	r.Add("24.10-1")
	server := httptest.NewServer(aptrepo.Handler(r.Dir))
	defer server.Close()
	apt, series := repotest.NewApt(t, server.URL, "bookworm", r.Read(keyringFile)), repotest.NewApt(t, server.URL, "bookworm-24.10", r.Read(keyringFile))
	series.Fetch()
	for _, step := range []struct{ have, to string }{{"24.10-1", ""}, {"24.07-1", "24.04-1"}} {
		if got := apt.Fetch(); got != step.have {
			t.Fatalf("apt fetched %s, want %s", got, step.have)
		}
		repotest.Check(t, rollback(r, step.to))
	}
	if got := apt.Fetch(); got != "24.04-1" {
		t.Errorf("apt fetched %s", got)
	}
	_, err := series.Try("apt-get", "update")
	repotest.Check(t, err)
	repotest.WantError(t, rollback(r, "24.10"), "build it again")
	r.Add("24.10-1")
	wantStates(r, "24.10-1 5 offered bookworm bookworm-24.10", "24.10-1 4 withdrawn", "24.07-1 3 withdrawn", "24.04-2 2 withdrawn", "24.04-1 1 offered bookworm-24.04")
}

// Whatever order releases are built and rebuilt in, dpkg orders one vendor version's copies like the releases.
func TestRevisionsOrderLikeUpstream(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 0))
	r := repotest.New(t)
	var byRelease [12][]string
	for i := range 24 {
		n := random.IntN(len(byRelease))
		build := repotest.Build(fmt.Sprint("24.04-", n))
		build.Fingerprint, build.Architecture = fmt.Sprint(i), []string{"amd64", "arm64"}[random.IntN(2)]
		build, err := r.TryAdd(build, nil)
		repotest.Check(t, err)
		if i == 0 && build.Revision != "1" {
			t.Errorf("the first revision is %s", build.Revision)
		}
		byRelease[n] = append(byRelease[n], "1.0+mofedeb"+build.Revision+"~deb12")
	}
	versions := slices.Concat(byRelease[:]...)
	for i := range versions[1:] {
		shell(t, "/", fmt.Sprintf("dpkg --compare-versions %s lt %s", versions[i], versions[i+1]))
	}
	repotest.WantError(t, r.Try(func(repository *aptrepo.Repository) error {
		stale := repotest.Build("99-1")
		stale.Revision = "1"
		return repository.Add(t.Context(), stale, repotest.Stack(t, stale))
	}), "revision is taken")
}

func TestDiff(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	from, err := r.TryAdd(repotest.Build("24.04-1"), func(_ aptrepo.Build, c *aptrepo.Content) {
		c.Packages[1].VendorScripts = map[string]string{"preinst": "a", "postinst": "b", "prerm": "c"}
		c.Packages = append(c.Packages, repotest.Deb(t, "mofed-old", "1", "all", "", "x", ""), repotest.Deb(t, "mofed-down", "2", "all", "", "y", ""))
	})
	repotest.Check(t, err)
	var notes []string
	r.Options.Notify = func(note string) { notes = append(notes, note) }
	to, err := r.TryAdd(repotest.Build("24.10-1"), func(_ aptrepo.Build, c *aptrepo.Content) {
		c.Packages[1].VendorScripts = map[string]string{"postinst": "B", "prerm": "c", "postrm": "d"}
		c.Packages = append(c.Packages, repotest.Deb(t, "mofed-new", "1", "all", "", "x", ""), repotest.Deb(t, "mofed-down", "1", "all", "", "y", ""))
	})
	repotest.Check(t, err)
	if len(notes) != 1 || !strings.Contains(notes[0], "mofed-down goes down") {
		t.Errorf("told %q of a version that goes down", notes)
	}
	r.Do(func(repository *aptrepo.Repository) error {
		_, err := repository.Prune(t.Context(), from)
		repotest.Check(t, err)
		got, err := repository.Diff(from, to)
		want := []aptrepo.Change{
			{Package: "mofed-all", From: "24.04-1+mofedeb1~deb12", To: "24.10-1+mofedeb2~deb12"},
			{Package: "mofed-down", From: "2", To: "1"},
			{Package: "mofed-libstack", From: "24.04-1+mofedeb1~deb12", To: "24.10-1+mofedeb2~deb12"},
			{Package: "mofed-new", To: "1"},
			{Package: "mofed-old", From: "1"},
			{Package: "mofed-tool", From: "1.0+mofedeb1~deb12", To: "1.0+mofedeb2~deb12", Rebuilt: true,
				Scripts: map[string]string{"preinst": "removed", "postinst": "changed", "postrm": "added"}},
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
		return err
	})
}
