package aptrepo_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/testkit/repotest"
)

func TestANodeTrustsOnlyTheKeyThatItWasGiven(t *testing.T) {
	ours, other := repotest.New(t), repotest.New(t)
	ours.Add("24.04-1")
	other.Add("24.04-1")
	var fingerprints []string
	ours.Do(func(r *aptrepo.Repository) error { fingerprints = r.Fingerprints(); return nil })
	keyring := []byte(ours.Read("mofedeb-archive-keyring.gpg"))
	subscribe := func(dir, distribution, architecture string, trust aptrepo.Trust) (aptrepo.Subscription, error) {
		return aptrepo.Subscribe(t.Context(), aptrepo.DirectoryURL(dir), distribution, architecture, trust)
	}
	for _, trust := range []aptrepo.Trust{{Fingerprints: fingerprints}, {Keys: [][]byte{keyring}}} {
		s, err := subscribe(ours.Dir, "bookworm", "amd64", trust)
		if err != nil || s.Signer != fingerprints[0] || !bytes.Equal(s.Keyring, keyring) {
			t.Errorf("signed by %s: %v", s.Signer, err)
		}
		_, err = subscribe(other.Dir, "bookworm", "amd64", trust)
		repotest.WantError(t, err, "not signed by the key that you gave")
		_, err = subscribe(ours.Dir, "trixie", "amd64", trust)
		repotest.WantError(t, err, "nothing for trixie (amd64)", "bookworm (amd64)")
		_, err = subscribe(ours.Dir, "bookworm", "arm64", trust)
		repotest.WantError(t, err, "nothing for bookworm (arm64)")

		forged := t.TempDir()
		repotest.Check(t, os.WriteFile(filepath.Join(forged, "catalog.asc"), []byte(strings.Replace(ours.Read("catalog.asc"), `"keep": 3`, `"keep": 4`, 1)), 0o644))
		_, err = subscribe(forged, "bookworm", "amd64", trust)
		repotest.WantError(t, err, "bad signature")
	}
	_, err := subscribe(ours.Dir, "bookworm", "amd64", aptrepo.Trust{})
	repotest.WantError(t, err, "not signed")
	_, err = subscribe(t.TempDir(), "bookworm", "amd64", aptrepo.Trust{Fingerprints: fingerprints})
	repotest.WantError(t, err, "not a mofedeb repository")
}
