package aptrepo_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"mofedeb/aptrepo"
	"mofedeb/aptrepo/remote"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

// expiring is a repository whose key gpg holds.
type expiring struct {
	*repotest.Repo
	gpg     func(string) string
	primary string
}

func newExpiring(t *testing.T, gpg func(string) string, id string) *expiring {
	gpg(longAgo + "--quick-generate-key " + id + " ed25519 sign never")
	return &expiring{repotest.New(t), gpg, fingerprints(gpg, id)[0]}
}

func (r *expiring) load(secret string) (err error) {
	r.Options.Keys, err = aptrepo.LoadKeys(r.T.Context(), aptrepo.KeyOptions{Secret: []byte(secret)})
	return err
}

func (r *expiring) export() string { return r.gpg("--export-secret-keys " + r.primary) }

func (r *expiring) resign() error {
	return r.Try(func(repository *aptrepo.Repository) error { return repository.Resign(r.T.Context()) })
}

// refusedPush wants Push to fail before it asks the registry anything.
func refusedPush(t *testing.T, r *repotest.Repo, words ...string) {
	t.Helper()
	registry := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the registry was asked") }))
	defer registry.Close()
	_, err := remote.Push(t.Context(), r.Dir, "oci://"+registry.Listener.Addr().String()+"/none", remote.Options{PlainHTTP: true})
	repotest.WantError(t, err, words...)
}

func TestExpiryLocksNoNodeOutUnannounced(t *testing.T) {
	gpg := gnupg(t)
	trixie := testroot.New(t, "trixie")
	sqv := func(r *expiring, keyring string) error {
		trixie.WriteFile("/root/keyring", []byte(keyring), 0o644)
		trixie.WriteFile("/root/InRelease", []byte(r.Read("dists/bookworm/InRelease")), 0o644)
		_, err := trixie.Try("cd /root; sqv --keyring keyring --cleartext --output $(mktemp -u) InRelease")
		return err
	}
	whole, sub := newExpiring(t, gpg, "whole@example.org"), newExpiring(t, gpg, "sub@example.org")
	const lifetime = 10 * time.Second
	gpg(fmt.Sprintf("--quick-set-expire %s seconds=%.0f", whole.primary, lifetime.Seconds()))
	gpg(fmt.Sprintf("--quick-add-key %s ed25519 sign seconds=%.0f", sub.primary, lifetime.Seconds()))
	end := time.Now().Add(lifetime + time.Second)
	for _, r := range []*expiring{whole, sub} {
		repotest.Check(t, r.load(r.export()))
		r.Add("24.04-1")
	}
	time.Sleep(time.Until(end))
	for _, r := range []*expiring{whole, sub} {
		_, err := client(r.Repo, "bookworm").TryFetch()
		repotest.WantError(t, err, "EXPKEYSIG")
		testenv.Contains(t, strings.Join(r.Problems(), "\n"), "expired on", "refuse the repository")
		refusedPush(t, r.Repo, "expired on")
	}

	// Nodes have the primary key, so it can take over from the subkey, even in an unattended run.
	node, keyring := client(sub.Repo, "bookworm"), sub.Read(keyringFile)
	repotest.Check(t, sub.load(sub.export()))
	sub.Prune()
	sub.Verify()
	node.Fetch()
	repotest.Check(t, sqv(sub, keyring))

	node, keyring = client(whole.Repo, "bookworm"), whole.Read(keyringFile)
	before := whole.Tree()
	gpg("--quick-set-expire " + whole.primary + " never")
	repotest.Check(t, whole.load(whole.export()))
	whole.Options.DropKeys = true
	repotest.WantError(t, whole.resign(), "expired on", "--replace-keys")
	if !maps.Equal(before, whole.Tree()) {
		t.Error("the directory changed")
	}
	whole.Options.ReplaceKeys = true
	whole.Resign()
	if _, err := node.TryFetch(); err == nil || sqv(whole, keyring) == nil {
		t.Error("a node accepts the extended key, so the refusal is needless")
	}
	result, err := aptrepo.Verify(t.Context(), whole.Dir, aptrepo.VerifyOptions{Trusted: [][]byte{[]byte(keyring)}})
	repotest.Check(t, err)
	testenv.Contains(t, strings.Join(result.Problems, "\n"), "expired on")
	client(whole.Repo, "bookworm").Fetch()
	repotest.Check(t, sqv(whole, whole.Read(keyringFile)))
}

func TestAStaleCopyOfTheKeyDoesNotUndoAnExtension(t *testing.T) {
	r := newExpiring(t, gnupg(t), "a@example.org")
	r.gpg("--faked-system-time 20240201T000000 --quick-set-expire " + r.primary + " " + time.Now().AddDate(1, 0, 0).Format(time.DateOnly))
	stale := r.export()
	repotest.Check(t, r.load(stale))
	r.Add("24.04-1")
	node := client(r.Repo, "bookworm")

	var notes strings.Builder
	r.Options.Notify = func(note string) { notes.WriteString(note) }
	r.gpg("--faked-system-time 20240301T000000 --quick-set-expire " + r.primary + " never")
	repotest.Check(t, r.load(r.export()))
	r.Add("24.04-2")
	node.Fetch()
	testenv.Contains(t, notes.String(), "must upgrade mofed-archive-keyring before")

	repotest.Check(t, r.load(stale))
	repotest.WantError(t, r.resign(), "expires earlier")
}
