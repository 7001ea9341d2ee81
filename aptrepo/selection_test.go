package aptrepo_test

import (
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/testkit/repotest"
)

func TestOffersTakesAVersionOrASeries(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	for _, version := range []string{"24.10-1", "24.10-2", "25.01-1", "25.04-1"} {
		r.Add(version)
	}
	repotest.Check(t, rollback(r, ""))
	r.Do(func(repository *aptrepo.Repository) error {
		for asked, want := range map[string]string{"": "25.01-1", "24.10": "24.10-2", "24.10-1": "24.10-1"} {
			if offers, err := repository.Offers(aptrepo.Selection{Release: asked}); err != nil || offers[0].Version != want {
				t.Errorf("%q gave %v, %v; want %s first", asked, offers, err, want)
			}
		}
		_, err := repository.Offers(aptrepo.Selection{Release: "25.04"})
		repotest.WantError(t, err, "25.04-1", "was withdrawn")
		_, err = repository.Offers(aptrepo.Selection{Suite: "trixie"})
		repotest.WantError(t, err, "no release for trixie")
		return nil
	})
}
