package bundle_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mofedeb/internal/bundle"
	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/pgptest"
	"mofedeb/internal/testkit/vendortree"
)

func debRequests(site *bundletest.Site) int {
	return len(slices.DeleteFunc(site.Requests(), func(path string) bool { return !strings.HasSuffix(path, ".deb") }))
}

func TestOnlineRepositoryByNameAndByURL(t *testing.T) {
	debs, key, site := threeDebs(t), pgptest.NewKey(t), bundletest.NewSite(t)
	flat := bundletest.New(t, debs...).Signed(key).Flat()
	delete(flat, "doca_keyring.gpg")
	site.Add("doca", vendortree.Tree{"GPG-KEY-Mellanox.pub": {Data: key.Public}})
	url := site.Add("mlnx_ofed/24.04-0.6.6.0/debian12.1/x86_64", flat)
	opts := bundle.Options{Suite: "bookworm", Architecture: "amd64", VendorURL: site.URL, CacheDir: t.TempDir()}.Pinning(key.Fingerprint)

	for _, location := range []string{"mofed:24.04-0.6.6.0", "mofed:24.04", url, strings.TrimSuffix(url, "/"), url + "Release"} {
		b := open(t, location, opts)
		wantDebs(t, b, debs...)
		wantWarning(t, b, "NVIDIA's licence applies")
		if !b.Signed || b.Distribution != "debian12.1" || b.Version != "24.04-0.6.6.0" || b.SHA256 != digest(flat["Release"].Data) {
			t.Errorf("%s gave %+v", location, b)
		}
	}
	if n := debRequests(site); n != len(debs) {
		t.Errorf("%d downloads of %d packages", n, len(debs))
	}

	if err := os.WriteFile(open(t, url, opts).Debs[0].Path, []byte("bit rot"), 0o644); err != nil {
		t.Fatal(err)
	}
	wantDebs(t, open(t, url, opts), debs...)
	if n := debRequests(site); n != 1 {
		t.Errorf("%d downloads to mend one file", n)
	}

	opts.VendorURL = "file://" + site.Dir
	wantDebs(t, open(t, "mofed:latest", opts), debs...)
}

func TestAMirrorThatAnswers403ForAbsentFiles(t *testing.T) {
	debs, key := threeDebs(t), pgptest.NewKey(t)
	dir := bundletest.Dir(t, bundletest.New(t, debs...).Signed(key).Flat())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := os.Stat(dir + r.URL.Path); err != nil {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		http.ServeFile(w, r, dir+r.URL.Path)
	}))
	defer server.Close()
	wantDebs(t, open(t, server.URL+"/", bundle.Options{}.Pinning(key.Fingerprint)), debs...)
	wantRefusal(t, server.URL+"/bundle.tgz", bundle.Options{}, "403 Forbidden")
}

func TestADownloadNeedsASignatureOrAChecksum(t *testing.T) {
	debs, site := threeDebs(t), bundletest.NewSite(t)
	f := bundletest.New(t, debs...)
	tarball, flat := read(t, f.Tarball()), f.Flat()
	for location, sum := range map[string]string{
		site.Add("files", vendortree.Tree{"bundle": {Data: tarball}}) + "bundle": digest(tarball),
		site.Add("flat", flat): digest(flat["Release"].Data),
	} {
		wantRefusal(t, location, bundle.Options{}, "is unsigned", "pass --sha256")
		wantRefusal(t, location, bundle.Options{SHA256: digest(nil)}, sum, "--sha256")
		wantDebs(t, open(t, location, bundle.Options{SHA256: sum}), debs...)
	}
	wantRefusal(t, site.URL+"/files/", bundle.Options{}, "no Release file")
	wantRefusal(t, site.URL+"/absent.tgz", bundle.Options{}, "not found")
}

func TestACachedFileIsReplacedWhenItChangesUpstream(t *testing.T) {
	debs, key, site := threeDebs(t), pgptest.NewKey(t), bundletest.NewSite(t)
	opts := bundle.Options{VendorKeys: []string{key.File}, CacheDir: t.TempDir()}
	publish := func(day int64, data []byte) string {
		url := site.Add("files", vendortree.Tree{"latest.tgz": {Data: data}})
		if err := os.Chtimes(filepath.Join(site.Dir, "files/latest.tgz"), time.Time{}, time.Unix(day*86400, 0)); err != nil {
			t.Fatal(err)
		}
		return url + "latest.tgz"
	}
	signed := func(debs ...string) []byte { return read(t, bundletest.New(t, debs...).Signed(key).Tarball()) }

	wantRefusal(t, publish(1, []byte("<html>")), opts, "licence page")
	wantDebs(t, open(t, publish(1, signed(debs...)), opts), debs...)
	wantDebs(t, open(t, publish(1, []byte("never fetched, since its date is the same")), opts), debs...)
	wantDebs(t, open(t, publish(2, signed(debs[1])), opts), debs[1])
}

func TestTheCacheIsTrimmedButNotUnderItsUsers(t *testing.T) {
	debs, key := threeDebs(t), pgptest.NewKey(t)
	url := bundletest.NewSite(t).Add("repo", bundletest.New(t, debs...).Signed(key).Flat())
	opts := bundle.Options{VendorKeys: []string{key.File}, CacheDir: t.TempDir(), CacheLimit: int64(len(read(t, debs[0]))) * 3 / 2}
	first, second := open(t, url, opts), open(t, url, opts)
	first.Close()
	wantDebs(t, second, debs...)
	second.Close()
	if kept, _ := filepath.Glob(opts.CacheDir + "/downloads/sha256-*"); len(kept) != 1 {
		t.Errorf("kept %v where one fits", kept)
	}
}
