package aptrepo_test

import (
	"maps"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"mofedeb/aptrepo"
	"mofedeb/internal/testkit/repotest"
)

func TestATimeInTheFutureIsRefused(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	r.Add("24.04-1")
	before := r.Tree()
	for _, ahead := range []time.Duration{10 * time.Minute, 365 * 24 * time.Hour} {
		r.Options.Time = time.Now().Add(ahead)
		_, err := r.TryAdd(repotest.Build("24.04-2"), nil)
		repotest.WantError(t, err, "SOURCE_DATE_EPOCH", "in the future")
	}
	if !maps.Equal(before, r.Tree()) {
		t.Error("a refusal changed the directory")
	}
}

func TestARepositoryFromTheFutureComesBack(t *testing.T) {
	t.Parallel()
	for want, repair := range map[string]func(*repotest.Repo){
		"24.04-3": (*repotest.Repo).Resign,
		"24.04-2": func(r *repotest.Repo) { repotest.Check(t, rollback(r, "")) },
	} {
		r := repotest.New(t)
		server := httptest.NewServer(aptrepo.Handler(r.Dir))
		defer server.Close()
		// The node's lists are newer than the fixed time of the repair.
		r.Options.Time = time.Now().Add(-time.Hour)
		r.Add("24.04-1")
		node := repotest.NewApt(t, server.URL, "bookworm", r.Read(keyringFile))
		node.Fetch()
		r.Options.Time = repotest.Epoch()
		r.Add("24.04-2")
		r.Do(func(repository *aptrepo.Repository) error {
			repository.SetTime(time.Now().AddDate(1, 0, 0))
			build := repotest.Build("24.04-3")
			build.Revision = "3"
			return repository.Add(t.Context(), build, repotest.Stack(t, build))
		})
		if _, err := node.TryFetch(); err == nil {
			t.Fatal("apt took a Release from the future")
		}
		_, err := r.TryAdd(repotest.Build("24.04-4"), nil)
		repotest.WantError(t, err, "in the future", "repo resign")
		if problems := r.Problems(); len(problems) != 1 || !strings.Contains(problems[0], "repo resign") {
			t.Errorf("verify says %q", problems)
		}

		r.Options.Create = false
		repair(r)
		r.Verify()
		if got := node.Fetch(); got != want {
			t.Errorf("the node gets %s, want %s", got, want)
		}
		r.Do(func(repository *aptrepo.Repository) error {
			if published := repository.Releases()[0].Published; published.After(time.Now()) {
				t.Errorf("it is still published on %s", published)
			}
			return nil
		})
	}
}
