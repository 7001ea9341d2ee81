package releasesync_test

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/aptrepo/remote"
	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/internal/jobs/releasesync"
	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/pgptest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/repack"
)

// A runner syncs from a loopback site. Its builds publish a miniature release; cmd/mofedeb's tests use real ones.
type runner struct {
	t       *testing.T
	site    *bundletest.Site
	vendor  *pgptest.Key
	repo    *repotest.Repo
	config  *releasesync.Config
	failing string
	renamed string // the version that a build gives, if not upstream's
	dryRun  bool
	built   []string
	modules func(context.Context, prebuilt.Options) ([]prebuilt.Result, error)
}

func newRunner(t *testing.T, follow string) *runner {
	r := &runner{t: t, site: bundletest.NewSite(t), vendor: pgptest.NewKey(t), repo: repotest.New(t)}
	var err error
	r.config, err = releasesync.ReadConfig(bundletest.File(t, "mofedeb.yaml",
		[]byte("format: 1\nout: repo\nvendor-url: "+r.site.URL+"\nvendor-keys: ["+r.vendor.File+"]\nfollow:\n"+follow)))
	repotest.Check(t, err)
	return r
}

func (r *runner) offer(version, distribution, content string) {
	deb := debtest.Write(r.t, r.t.TempDir(), "Package: mlnx-ofed-all\nArchitecture: all\nVersion: "+version, debtest.Text("/content", content))
	r.site.Add("mlnx_ofed/"+version+"/"+distribution+"/x86_64", bundletest.New(r.t, deb).Signed(r.vendor).Flat())
}

// run checks the releases that were built, and returns the report.
func (r *runner) run(wantBuilt ...string) *releasesync.Report {
	r.t.Helper()
	r.built, r.config.Out = nil, r.repo.Dir
	report, err := releasesync.Run(r.t.Context(), releasesync.Options{
		Config: r.config, Repository: r.repo.Options, Remote: remote.Options{PlainHTTP: true}, DryRun: r.dryRun, Build: r.build, Modules: r.modules,
	})
	repotest.Check(r.t, err)
	if !slices.Equal(r.built, wantBuilt) {
		r.t.Fatalf("built %v, want %v\n%s", r.built, wantBuilt, report.Markdown())
	}
	return report
}

func (r *runner) build(_ context.Context, options pipeline.Options) (*pipeline.Result, error) {
	version := path.Base(path.Join(options.Bundle, "../.."))
	if version == r.failing {
		return nil, errors.New("cannot publish:\n@everyone [a clash](x)")
	}
	r.built = append(r.built, version)
	version = cmp.Or(r.renamed, version)
	r.repo.Add(version)
	return &pipeline.Result{Manifest: manifest.Manifest{Release: version, LeftOut: []repack.LeftOut{{Vendor: "mofed-old", Reason: "needs python2"}}}}, nil
}

func (r *runner) lock() string {
	data, _ := os.ReadFile(r.config.Lock)
	return string(data)
}

const twoOf2410 = "  - {release: 'mofed:24.10', newest: 2, suites: [bookworm]}\n"

func TestOnlyMissingReleasesAreBuilt(t *testing.T) {
	r := newRunner(t, twoOf2410)
	for _, version := range []string{"24.04-0.7.0.0", "24.10-0.7.0.0", "24.10-1.1.4.0", "24.10-2.1.8.0"} {
		r.offer(version, "debian12.5", "a")
	}
	r.offer("24.10-9.0.0.0", "ubuntu24.04", "a")

	r.dryRun = true
	testenv.Contains(t, r.run().Markdown(), "2 missing", "| mofed:24.10-2.1.8.0 | bookworm | amd64 | missing |")
	if _, err := os.Stat(r.repo.Dir); err == nil || r.lock() != "" {
		t.Error("a dry run wrote something")
	}

	r.dryRun = false
	testenv.Contains(t, r.run("24.10-1.1.4.0", "24.10-2.1.8.0").Markdown(), "2 built", "since 24.10-1.1.4.0", "    mofed-old: needs python2")
	testenv.Contains(t, r.lock(), `"format": 1`, `"release": "mofed:24.10-2.1.8.0"`, r.vendor.Fingerprint, `"mlnx-ofed-all": "`)

	tree, lock := r.repo.Tree(), r.lock()
	r.site.Requests()
	testenv.Contains(t, r.run().Markdown(), "nothing new")
	if !maps.Equal(tree, r.repo.Tree()) || lock != r.lock() {
		t.Error("a run with nothing new changed something")
	}
	for _, request := range r.site.Requests() {
		if !strings.HasSuffix(request, "/") {
			t.Errorf("a run with nothing new fetched %s", request)
		}
	}

	repotest.Check(t, os.Remove(r.config.Lock))
	if r.run(); r.lock() != lock {
		t.Errorf("a lost lock file came back as\n%s", r.lock())
	}
}

// A build numbers a release that does not say what it is.
func TestTheVersionThatABuildGivesIsRecorded(t *testing.T) {
	r := newRunner(t, twoOf2410)
	r.offer("24.10-1.1.4.0", "debian12.5", "a")
	r.renamed = "0.1-abc"
	testenv.Contains(t, r.run("24.10-1.1.4.0").Markdown(), "built and proved as `0.1-abc`")
	testenv.Contains(t, r.run().Markdown(), "nothing new")
}

func TestOneFailureDoesNotStopTheOthers(t *testing.T) {
	r := newRunner(t, "  - {release: 'doca:3.2', suites: [trixie]}\n  - {release: 'mofed:23.10', suites: [bookworm]}\n"+twoOf2410)
	r.offer("24.10-1.1.4.0", "debian12.5", "a")
	r.offer("24.10-2.1.8.0", "debian12.5", "a")
	r.failing = "24.10-1.1.4.0"
	report := r.run("24.10-2.1.8.0")
	testenv.Contains(t, report.Markdown(), "1 built, 3 failed", "no such release", "not found", "\n    @everyone")
	if strings.Contains(r.lock(), r.failing) {
		t.Error("the failed release was locked")
	}
	r.failing = ""
	r.run("24.10-1.1.4.0")
}

func TestARolledBackReleaseStaysOut(t *testing.T) {
	r := newRunner(t, twoOf2410)
	r.offer("24.10-1.1.4.0", "debian12.5", "a")
	r.offer("24.10-2.1.8.0", "debian12.5", "a")
	r.run("24.10-1.1.4.0", "24.10-2.1.8.0")
	r.repo.Do(func(repo *aptrepo.Repository) error { return repo.Withdraw(t.Context(), repo.Releases()[0].Build) })
	testenv.Contains(t, r.run().Markdown(), "withdrawn, not built again")
}

func TestARebuildIsHeldToTheLockedBytes(t *testing.T) {
	r := newRunner(t, twoOf2410)
	r.offer("24.10-1.1.4.0", "debian12.5", "a")
	r.run("24.10-1.1.4.0")
	r.repo = r.repo.Elsewhere()
	r.offer("24.10-1.1.4.0", "debian12.5", "other bytes")
	testenv.Contains(t, r.run().Markdown(), "upstream has changed mlnx-ofed-all")
	r.offer("24.10-1.1.4.0", "debian12.5", "a")
	r.run("24.10-1.1.4.0")
}

func TestARunnerWithAnEmptyDiskCarriesOn(t *testing.T) {
	r := newRunner(t, twoOf2410)
	r.config.Publish = []string{"oci://" + strings.TrimPrefix(repotest.Registry(t), "http://") + "/apt:stable"}
	r.offer("24.10-1.1.4.0", "debian12.5", "a")
	if sent := r.run("24.10-1.1.4.0").Remotes[0]; sent.Files == 0 || sent.Error != "" {
		t.Fatalf("sent %+v", sent)
	}
	r.repo = r.repo.Elsewhere()
	if sent := r.run().Remotes[0]; sent.Files != 0 || sent.Error != "" {
		t.Errorf("with nothing new, sent %+v", sent)
	}
	r.repo = r.repo.Elsewhere()
	r.offer("24.10-2.1.8.0", "debian12.5", "a")
	if report := r.run("24.10-2.1.8.0"); report.Failures() > 0 {
		t.Error(report.Markdown())
	}
	r.repo, r.dryRun = r.repo.Elsewhere(), true
	testenv.Contains(t, r.run().Markdown(), "nothing new")
}

func TestUnreadableLockFiles(t *testing.T) {
	r := newRunner(t, twoOf2410)
	for text, want := range map[string]string{`{"format": 2, "inputs": 1}`: "upgrade mofedeb", "<<<<<<< HEAD": "restore it", "{}": "restore it"} {
		r.config.Lock = bundletest.File(t, "lock", []byte(text))
		r.config.Out = filepath.Join(t.TempDir(), "repo")
		_, err := releasesync.Run(t.Context(), releasesync.Options{Config: r.config})
		repotest.WantError(t, err, want)
	}
}

func TestAStrangersRepositoryIsNotPulled(t *testing.T) {
	r, stranger := newRunner(t, twoOf2410), repotest.New(t)
	stranger.Add("24.10-1.1.4.0")
	r.config.Out, r.config.Publish = r.repo.Dir, []string{strings.Replace(repotest.Registry(t), "http", "oci", 1) + "/mofed"}
	_, err := remote.Push(t.Context(), stranger.Dir, r.config.Publish[0], remote.Options{PlainHTTP: true})
	repotest.Check(t, err)
	for _, dryRun := range []bool{false, true} {
		_, err = releasesync.Run(t.Context(), releasesync.Options{Config: r.config, Repository: r.repo.Options, Remote: remote.Options{PlainHTTP: true}, DryRun: dryRun})
		repotest.WantError(t, err, "none of the expected keys", stranger.Options.Keys.Fingerprints()[0])
	}
	if _, err := os.Stat(r.repo.Dir); err == nil {
		t.Error("the refusal left a directory")
	}
}
