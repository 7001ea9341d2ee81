package sourcebuild

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/testkit/sourcetest"
	"mofedeb/internal/testkit/testroot"
)

func build(t *testing.T, o Options) (map[string]Result, string) {
	t.Helper()
	results, err := Build(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]Result{}
	var summary []string
	for _, r := range results {
		byName[r.Source] = r
		summary = append(summary, fmt.Sprintf("%s %s %d", r.Source, r.Status, len(r.Debs)))
	}
	return byName, strings.Join(summary, ", ")
}

func TestBuild(t *testing.T) {
	_, tarballs := sourcetest.Write(t, t.TempDir())
	store := testroot.Store(t)
	o := Options{Tarballs: tarballs, Suite: "bookworm", CacheDir: t.TempDir(), Store: func() (*chroot.Store, error) { return store, nil }}

	results, summary := build(t, o)
	if want := "broken failed 0, addon blocked 0, umad built 2, probe failed 0"; summary != want {
		t.Fatalf("got %s, want %s\n%+v", summary, want, results)
	}
	for source, want := range map[string]string{"broken": "undeclared", "addon": "against broken", "probe": "hello: not found"} {
		if !strings.Contains(results[source].Reason, want) {
			t.Errorf("%s failed with %q, want %q", source, results[source].Reason, want)
		}
	}
	if log, err := os.ReadFile(results["broken"].Log); !strings.Contains(string(log), "return missing") {
		t.Errorf("the log (%v):\n%s", err, log)
	}

	o.Only, o.BuildDepends = []string{"probe"}, []string{"probe:hello"}
	if results, summary = build(t, o); summary != "umad cached 2, probe built 1" {
		t.Fatalf("with the missing dependency named: %+v", results)
	}

	if err := os.Truncate(results["probe"].Debs[0], 100); err != nil {
		t.Fatal(err)
	}
	o.CacheLimit = 1
	if _, summary = build(t, o); summary != "umad cached 2, probe built 1" {
		t.Fatalf("with a damaged deb in the cache: %s", summary)
	}
	if entries, _ := os.ReadDir(o.CacheDir); len(entries) != 2 {
		t.Errorf("past its limit, the cache should hold only this run's two builds, not %v", entries)
	}

	o.Exclude = []string{"*-dev"}
	o.Store = func() (*chroot.Store, error) { return nil, errors.New("a root was asked for") }
	if _, summary = build(t, o); summary != "umad cached 1, probe cached 1" {
		t.Errorf("again, less the -dev package: %s", summary)
	}
	o.Env = []string{"umad:DEB_BUILD_OPTIONS=noopt"}
	if _, err := Build(t.Context(), o); err == nil {
		t.Error("the cache answered for other build options")
	}
}

func TestABadTarballIsOneFailure(t *testing.T) {
	dir := t.TempDir()
	bundle, _ := sourcetest.Write(t, dir)
	junk := filepath.Join(dir, "junk_1.orig.tar.gz")
	if err := os.WriteFile(junk, []byte("not a tarball"), 0o644); err != nil {
		t.Fatal(err)
	}
	results, _ := build(t, Options{Tarballs: []string{junk, bundle}})
	if r := results["junk"]; r.Status != Failed || !strings.Contains(r.Reason, "junk_1.orig.tar.gz") {
		t.Errorf("got %+v", r)
	}
	if r := results["MLNX_OFED_SRC-debian"]; !strings.Contains(r.Reason, "no debian/control") {
		t.Errorf("got %+v", r)
	}
}
