package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/pgptest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/vendortree"
	"mofedeb/resolver"
)

// A vendorDesk makes small signed releases, and builds them against the real bookworm.
type vendorDesk struct {
	t      *testing.T
	vendor *pgptest.Key
	site   *bundletest.Site
	repo   *repotest.Repo
}

func newVendorDesk(t *testing.T) *vendorDesk {
	testenv.Need(t, "patchelf")
	d := &vendorDesk{t: t, vendor: pgptest.NewKey(t), site: bundletest.NewSite(t), repo: repotest.New(t)}
	// Debian's indexes and the tool's own package are shared with the other tests. Downloads are not: they would hide a missing file.
	_, err := resolver.Fingerprint(t.Context(), debindex.Options{Suite: "bookworm", Architecture: runtime.GOARCH, CacheDir: testenv.CacheDir(t)})
	repotest.Check(t, err)
	cache := t.TempDir()
	repotest.Check(t, os.Mkdir(cache+"/mofedeb", 0o755))
	indexes, _ := filepath.Glob(testenv.CacheDir(t) + "/debian-*")
	for _, dir := range append(indexes, testenv.CacheDir(t)+"/tool") {
		repotest.Check(t, os.MkdirAll(dir, 0o755))
		repotest.Check(t, os.Symlink(dir, filepath.Join(cache, "mofedeb", filepath.Base(dir))))
	}
	t.Setenv("XDG_CACHE_HOME", cache)
	t.Setenv("MOFEDEB_VENDOR_URL", d.site.URL)
	t.Setenv("SOURCE_DATE_EPOCH", fmt.Sprint(repotest.Epoch().Unix()))
	return d
}

func (d *vendorDesk) release(version string, files ...deb.File) bundletest.Fixture {
	dir := d.t.TempDir()
	f := bundletest.New(d.t,
		debtest.Write(d.t, dir, "Package: mlnx-ofed-all\nArchitecture: all\nDepends: fabric-tool\nVersion: "+version),
		debtest.Write(d.t, dir, "Package: fabric-tool\nArchitecture: "+runtime.GOARCH+"\nVersion: "+version,
			append(files, debtest.Executable("/usr/bin/fabric-tool", "#!/bin/sh\necho "+version+"\n"))...),
	).Signed(d.vendor)
	f.Version, f.Machine = version, runtime.GOARCH
	return f
}

func (d *vendorDesk) buildArgs(bundle, out string) []string {
	return []string{"build", bundle, "--suite", "bookworm", "--out", out, "--key", d.repo.KeyFile, "--vendor-key", d.vendor.File, "--with", "", "--json"}
}

func (d *vendorDesk) run(args ...string) (status int, stdout, stderr string) {
	var out, errs bytes.Buffer
	status = run(d.t.Context(), append([]string{"mofedeb"}, args...), &out, &errs)
	return status, out.String(), errs.String()
}

// build returns the hash of each package.
func (d *vendorDesk) build(bundle, out string) map[string]string {
	d.t.Helper()
	status, stdout, stderr := d.run(d.buildArgs(bundle, out)...)
	var result pipeline.Result
	if err := json.Unmarshal([]byte(stdout), &result); status != 0 || err != nil || !result.Input.Signed {
		d.t.Fatalf("%s: exit status %d, signed %v, %v\n%s", bundle, status, result.Input.Signed, err, stderr)
	}
	hashes := map[string]string{}
	for _, p := range result.Packages {
		hashes[p.Name] = p.SHA256
	}
	return hashes
}

// wantSentence checks that the output ends in one line with a cause and a remedy.
func wantSentence(t *testing.T, stderr, cause string) {
	t.Helper()
	_, sentence, _ := strings.Cut("\n"+stderr, "\nmofedeb: ")
	if strings.Count(sentence, "\n") != 1 || !strings.Contains(sentence, cause) || !strings.Contains(sentence, "; ") {
		t.Errorf("want one sentence with %q and a remedy, got:\n%s", cause, stderr)
	}
}

func TestEveryFormOfABundleBuildsTheSamePackages(t *testing.T) {
	d := newVendorDesk(t)
	f := d.release("24.04-0.6.6.0")
	want := d.build(f.Tarball(), d.repo.Dir)
	if want["mofed-fabric-tool"] == "" {
		t.Fatalf("built %v", want)
	}
	top := f.MOFED().Under(f.Name())
	d.site.Add("mlnx_ofed/24.04-0.6.6.0/debian12.1/"+f.Machine, f.Flat())
	for form, bundle := range map[string]string{
		"xz from macOS, no top directory": bundletest.File(t, "a.tgz", bundletest.Compress(t, codec.XZ, bundletest.Tar(t, bundletest.ViaMacOS(f.MOFED())))),
		"via Windows":                     bundletest.File(t, "a.zip", bundletest.Zip(t, bundletest.ViaWindows(top))),
		"ISO":                             bundletest.File(t, "a.iso", bundletest.ISO(t, f.MOFED())),
		"gunzipped, at a URL":             d.site.Add("ofed", vendortree.Tree{"download": {Data: bundletest.Tar(t, top)}}) + "download",
		"short name":                      "mofed:24.04-0.6.6.0",
	} {
		if got := d.build(bundle, filepath.Join(t.TempDir(), "repo")); !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", form, got, want)
		}
	}
	docaHost := bundletest.File(t, "doca-host.deb", f.DOCAHostDeb("2.7.0-209000-24.04-debian121"))
	d.site.Add("doca/2.7.0-209000/debian12.1/"+f.Machine, f.Flat())
	want = d.build("doca:2.7", filepath.Join(t.TempDir(), "repo"))
	if got := d.build(docaHost, filepath.Join(t.TempDir(), "repo")); !maps.Equal(got, want) {
		t.Errorf("doca-host: got %v, want %v", got, want)
	}
}

func TestBadInputLeavesTheRepositoryAsItWas(t *testing.T) {
	d := newVendorDesk(t)
	d.build(d.release("24.04-0.6.6.0").Tarball(), d.repo.Dir)
	before := d.repo.Tree()

	f := d.release("24.10-1.1.4.0")
	tgz := bundletest.Tgz(t, f.MOFED())
	ubuntu, foreignMachine, tampered := f, bundletest.New(t, bundletest.Deb(t, "ucx", "1", "ppc64el")), f.MOFED()
	ubuntu.Distribution = "ubuntu22.04"
	tampered["DEBS/"+filepath.Base(f.Debs[1])] = vendortree.File{Source: f.Debs[0]}
	whole, err := os.ReadFile(f.Debs[1])
	repotest.Check(t, err)
	whole[len(whole)-20] ^= 0xff

	for cause, bundle := range map[string]string{
		"is truncated":          bundletest.File(t, "a.tgz", tgz[:len(tgz)/2]),
		"licence page":          bundletest.File(t, "a.tgz", []byte("<!DOCTYPE html><html>I accept</html>")),
		"holds RPM packages":    bundletest.File(t, "a.tgz", bundletest.Tgz(t, vendortree.Tree{"RPMS/ucx.rpm": {Data: []byte("\xed\xab\xee\xdb")}})),
		"made for ubuntu22.04":  ubuntu.Tarball(),
		"ppc64el architecture":  foreignMachine.Tarball(),
		"--exclude fabric-tool": bundletest.Dir(t, tampered),
		"points outside":        bundletest.File(t, "a.tgz", bundletest.Tgz(t, vendortree.Tree{"../a": {}})),
		"fabric-tool":           filepath.Dir(bundletest.File(t, "damaged-payload.deb", whole)),
		"not found":             d.site.URL + "/absent.tgz",
	} {
		absent := filepath.Join(t.TempDir(), "new")
		for _, out := range []string{d.repo.Dir, absent} {
			status, stdout, stderr := d.run(d.buildArgs(bundle, out)...)
			if status != 1 || stdout != "" {
				t.Errorf("%s: exit status %d, output %q", cause, status, stdout)
			}
			wantSentence(t, stderr, cause)
		}
		if _, err := os.Stat(absent); err == nil || !maps.Equal(d.repo.Tree(), before) {
			t.Fatalf("%s changed a repository", cause)
		}
	}
}

func TestAFullDiskLeavesTheRepositoryAsItWas(t *testing.T) {
	testenv.NeedRoot(t)
	program := testexe.Path(t)
	d := newVendorDesk(t)
	d.build(d.release("24.04-0.6.6.0").Tarball(), d.repo.Dir)
	noise := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	large := d.release("24.10-1.1.4.0", deb.File{Path: "/usr/share/fabric-tool/noise", Data: noise}).Tarball()
	url := d.site.Add("ofed", vendortree.Tree{"a.tgz": {Source: large}}) + "a.tgz"

	// The small disk exists only in the script's own mount namespace.
	const script = `small=$1 original=$2; shift 2
mount -t tmpfs -o "size=$(($(du -sk "$original" | cut -f1) + 2048))k" none "$small"
cp -a "$original" "$small/repo"
"$@" || echo "exit status $?"
diff -r --no-dereference "$original" "$small/repo"`
	small := t.TempDir()
	for cause, c := range map[string]struct{ variable, bundle string }{
		"point XDG_CACHE_HOME": {"XDG_CACHE_HOME", url},
		"disk that holds":      {"XDG_CACHE_HOME", large},
		"eight times":          {"TMPDIR", large},
	} {
		var stdout, stderr bytes.Buffer
		command := exec.Command("unshare", "-m", "sh", "-ec", script, "sh", small, d.repo.Dir, "env", c.variable+"="+small, program)
		command.Args, command.Stdout, command.Stderr = append(command.Args, d.buildArgs(c.bundle, small+"/repo")...), &stdout, &stderr
		if err := command.Run(); err != nil || stdout.String() != "exit status 1\n" {
			t.Errorf("%s: %v\n%s%s", cause, err, &stdout, &stderr)
		}
		wantSentence(t, stderr.String(), cause)
	}
}
