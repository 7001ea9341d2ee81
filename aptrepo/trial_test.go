package aptrepo_test

import (
	"reflect"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/finding"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

func TestATrialStaysWithItsReleaseAndShowsOnThePage(t *testing.T) {
	t.Parallel()
	passed := aptrepo.Trial{With: []string{"openmpi-bin"}, Checks: []finding.Check{{ID: "purge", Status: finding.OK, Finding: "Nothing stays."}}}
	failed := aptrepo.Trial{Kernel: "amd64", Checks: []finding.Check{{ID: "commands", Status: finding.Fail, Finding: "<b>a</b>: not found", Remedy: "Mend it."}}}
	r := repotest.New(t)
	wantTrial := func(build aptrepo.Build, want *aptrepo.Trial) {
		t.Helper()
		r.Do(func(repository *aptrepo.Repository) error {
			got, err := repository.Trial(build)
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s has %+v, want %+v", build, got, want)
			}
			return err
		})
	}
	first := r.Add("24.10-1")
	second, err := r.TryAdd(repotest.Build("24.10-2"), func(_ aptrepo.Build, content *aptrepo.Content) { content.Trial = &passed })
	repotest.Check(t, err)
	wantTrial(first, nil)
	testenv.Contains(t, r.Read("index.html"), "passed its trial", "Nothing stays.", "<code>mofedeb trial</code> would run them")

	r.Do(func(repository *aptrepo.Repository) error { return repository.RecordTrial(t.Context(), first, failed) })
	r.Do(func(repository *aptrepo.Repository) error {
		return repository.Extend(t.Context(), second, []aptrepo.Package{repotest.Deb(t, "mofed-more", "1", "all", "", "opt/mofed/more", "")}, nil)
	})
	r.Prune()
	r.Verify()
	wantTrial(first, &failed)
	wantTrial(second, &passed)
	page := r.Read("index.html")
	testenv.Contains(t, page, "failed its trial", "&lt;b&gt;a&lt;/b&gt;: not found")
	if strings.Contains(page, "would run them") {
		t.Error("the page says that a release had no trial")
	}
}
