package settings

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

type options struct {
	Prefix, Key, Certificate    string
	With, Env, Sources, Modules []string
	Free                        bool
}

func (o *options) table() Table {
	return Table{
		{Flag: "prefix", Value: &o.Prefix}, {Flag: "with", Value: &o.With}, {Flag: "redistributable-only", Value: &o.Free},
		{Flag: "build-env", Value: &o.Env}, {Flag: "apt-source", Value: &o.Sources, Files: true},
		{Flag: "modules", Key: Modules + "with", Value: &o.Modules},
		{Flag: "sign-key", Value: &o.Key, Files: true}, {Flag: "sign-cert", Value: &o.Certificate, Files: true, Certificate: true},
	}
}

// run recalls and stores, as a job does, and returns the options that it went with.
func run(repo *repotest.Repo, suite string, o options, named ...string) (options, error) {
	chosen, err := Run{Table: o.table(), Suite: suite, Named: named}.Recall(repo.T.Context(), repo.Dir)
	if err != nil {
		return o, err
	}
	return o, repo.Try(func(repository *aptrepo.Repository) error { return chosen.Store(repo.T.Context(), repository) })
}

func want(t *testing.T, repo *repotest.Repo, suite string, given, expected options, named ...string) {
	t.Helper()
	if got, err := run(repo, suite, given, named...); err != nil || !reflect.DeepEqual(got, expected) {
		t.Fatalf("%s with %+v and %q gave %+v, %v; want %+v", suite, given, named, got, err, expected)
	}
}

func newRepo(t *testing.T) *repotest.Repo {
	repo := repotest.New(t)
	repo.Add("24.10-1")
	return repo
}

func TestEachSettingIsTheLastThatWasGiven(t *testing.T) {
	repo, random := newRepo(t), rand.New(rand.NewPCG(1, 2))
	model, err := run(repo, "bookworm", options{})
	repotest.Check(t, err)
	for range 40 {
		var given options
		var named []string
		if random.IntN(3) == 0 {
			given.Prefix = []string{"", "/opt/a", `/opt/"<b>`}[random.IntN(3)]
			model.Prefix, named = given.Prefix, append(named, "prefix")
		}
		if random.IntN(3) == 0 {
			given.With = [][]string{nil, {}, {"a", "b"}}[random.IntN(3)]
			model.With, named = given.With, append(named, "with")
		}
		if random.IntN(3) == 0 {
			given.Free = random.IntN(2) == 0
			model.Free, named = given.Free, append(named, "redistributable-only")
		}
		want(t, repo, "bookworm", given, model, named...)
	}
}

func TestANewSuiteInheritsAndThenGoesItsOwnWay(t *testing.T) {
	repo := newRepo(t)
	bookworm := options{Prefix: "/opt/a", Free: true, With: []string{"a"}}
	want(t, repo, "bookworm", bookworm, bookworm)
	want(t, repo, "trixie", options{}, options{Prefix: "/opt/a", Free: true})
	want(t, repo, "trixie", options{Prefix: "/opt/b"}, options{Prefix: "/opt/b", Free: true})
	want(t, repo, "bookworm", options{}, bookworm)
}

func TestNoSecretIsStored(t *testing.T) {
	testenv.Need(t, "openssl")
	repo, dir := newRepo(t), t.TempDir()
	t.Chdir(dir)
	newKey := func() {
		testenv.Run(t, "sh", "-ec", "openssl req -x509 -nodes -subj /CN=a -newkey ed25519 -keyout key -out cert; cat key cert >both.pem")
	}
	newKey()
	repotest.Check(t, os.WriteFile("a.list", []byte("deb https://me:hunter2@example.org/ ./\n"), 0o644))
	env := []string{"DEB_BUILD_OPTIONS=nocheck", "ucx:API_TOKEN=hunter2", "http_proxy=http://me:hunter2@example.org"}
	given := options{Key: "both.pem", Certificate: "both.pem", Sources: []string{"a.list"}, Env: env}
	want(t, repo, "bookworm", given, given)

	line := func(name string) string { return strings.Split(testenv.Run(t, "cat", name), "\n")[1] }
	catalog := repo.Read("catalog.asc")
	if testenv.Contains(t, catalog, line("cert")); strings.Contains(catalog, "hunter2") || strings.Contains(catalog, line("key")) {
		t.Errorf("a secret is published:\n%s", catalog)
	}
	both := filepath.Join(dir, "both.pem")
	want(t, repo, "bookworm", options{}, options{Key: both, Certificate: both, Sources: []string{dir + "/a.list"}, Env: env[:1]})
	newKey()
	_, err := run(repo, "bookworm", options{})
	repotest.WantError(t, err, "no longer holds the certificate", "--unset sign-cert")
}

func TestANewerFormatIsRefusedAndUnknownSettingsStay(t *testing.T) {
	repo := newRepo(t)
	store := func(text string) {
		repo.Do(func(repository *aptrepo.Repository) error {
			return repository.Remember(t.Context(), json.RawMessage(text))
		})
	}
	store(`{"format": 1, "suites": {"bookworm": {"colour": "mauve"}}}`)
	want(t, repo, "bookworm", options{Free: true}, options{Free: true})
	testenv.Contains(t, repo.Read("catalog.asc"), "mauve")
	store(`{"format": 2, "suites": []}`)
	_, err := run(repo, "bookworm", options{})
	repotest.WantError(t, err, "upgrade mofedeb")
}

func TestAnEarlierRepositoryShowsItsSettings(t *testing.T) {
	repo := repotest.New(t)
	_, err := repo.TryAdd(repotest.Build("24.10-1"), func(_ aptrepo.Build, content *aptrepo.Content) {
		content.Manifest = []byte(`{"format": 1, "suite": "bookworm", "proof": {"with": ["slurmd"]},
			"debian": {"contents": true, "indexes": [{"source": "cuda.list"}]},
			"packages": [{"name": "mofed-env", "files": [{"path": "/opt/site/env.sh"}]}],
			"left_out": [{"vendor": "sharp", "reason": "it is not known to be redistributable (licence: proprietary)"}]}`)
		modules := repotest.Deb(t, "mofed-kernel-modules-6.1.0-9-amd64", "1", "amd64", "", "lib/modules/a.ko", "")
		modules.Control.Set("Mofedeb-Built-From", "mofed-kernel-dkms, nvidia-kernel-dkms (= 535-1); unsigned")
		content.Packages = append(content.Packages, modules)
	})
	repotest.Check(t, err)
	_, err = run(repo, "bookworm", options{})
	repotest.WantError(t, err, "--apt-source cuda.list", "did not record where")
	var reader options
	_, err = Run{Table: reader.table(), Suite: "bookworm", ReadOnly: true}.Recall(t.Context(), repo.Dir)
	if err != nil || reader.Sources != nil || !slices.Equal(reader.With, []string{"slurmd"}) {
		t.Errorf("a job that only reads got %+v, %v", reader, err)
	}
	want(t, repo, "bookworm", options{}, options{Prefix: "/opt/site", Free: true, With: []string{"slurmd"}, Modules: []string{"nvidia-kernel-dkms"}}, "apt-source")
}

func FuzzStored(f *testing.F) {
	f.Add([]byte(`{"format": 1, "suites": {"bookworm": {"with": ["a"], "prefix": "/opt/a", "sign-cert": "/a"}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		all, err := parse(data)
		if err != nil {
			return
		}
		for _, s := range new(options).table() {
			if text, err := (Run{}).recall(s, all.Suites["bookworm"]); err == nil && strings.ContainsAny(text, "\n\x1b") {
				t.Errorf("%q is not one line of text", text)
			}
		}
	})
}
