package kerneltest

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/internal/progress"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// emptyCache has no compiled modules, and shares Debian's indexes and the roots with the other tests.
func emptyCache(t testing.TB) string {
	dir := t.TempDir()
	for _, name := range []string{"chroot", "debian-v1"} {
		shared := filepath.Join(testenv.CacheDir(t), name)
		must(t, os.MkdirAll(shared, 0o755))
		must(t, os.Symlink(shared, filepath.Join(dir, name)))
	}
	return dir
}

func newSigningKey(t testing.TB, o *prebuilt.Options, owner string) {
	o.SignKey, o.SignCertificate = filepath.Join(t.TempDir(), "key"), filepath.Join(t.TempDir(), "certificate")
	testenv.Run(t, "openssl", "req", "-x509", "-nodes", "-subj", "/CN="+owner, "-newkey", "rsa:2048",
		"-keyout", o.SignKey, "-outform", "DER", "-out", o.SignCertificate)
}

// build publishes modules, and returns the progress that was shown.
func build(t testing.TB, o prebuilt.Options) (prebuilt.Result, string) {
	t.Helper()
	var shown strings.Builder
	o.Progress = progress.New(&shown)
	result, err := prebuilt.Build(t.Context(), o)
	if err != nil {
		t.Fatalf("%s%v", &shown, err)
	}
	return result, shown.String()
}

// fakeKernel writes Debian's kernel packages with their relations, and none of their bulk.
func fakeKernel(t *testing.T, dir, kernel, version string) {
	fields := "\nArchitecture: amd64\nVersion: " + version
	debtest.Write(t, dir, "Package: linux-image-"+kernel+fields, debtest.Text("/boot/vmlinuz-"+kernel, ""))
	debtest.Write(t, dir, "Package: linux-image-amd64\nProvides: wireguard-modules\nDepends: linux-image-"+kernel+" (= "+version+")"+fields)
	debtest.Write(t, dir, "Package: linux-headers-amd64\nProvides: linux-headers-generic\nDepends: linux-image-"+kernel+fields)
}

// follow gives a node two sources: the repository, and the debs in the shelf's debian directory.
func (n *node) follow(shelf string, o prebuilt.Options) {
	n.t.Helper()
	testenv.Run(n.t, "sh", "-ec", `cd "$0/debian"; dpkg-scanpackages --multiversion . >Packages`, shelf)
	n.Bind(o.Dir, "/repository")
	n.Run(`rm -f /etc/apt/sources.list.d/*; echo "deb [trusted=yes] file:/shelf/debian ./
		deb [signed-by=/repository/mofedeb-archive-keyring.gpg] file:/repository ` + o.Debian.Suite + ` non-free" >/etc/apt/sources.list
		apt-get -qq update`)
}

// publish makes a repository of the debs in dir, and returns options that compile from it.
func publish(t testing.TB, dir, suite, kernel string) prebuilt.Options {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	keys, err := aptrepo.LoadKeys(t.Context(), aptrepo.KeyOptions{})
	must(t, err)
	o := prebuilt.Options{
		Dir: t.TempDir(), Repository: aptrepo.Options{Keys: keys}, Kernel: kernel,
		Debian: debindex.Options{Suite: suite, CacheDir: emptyCache(t), NoContents: suite != "bookworm"},
	}
	content := aptrepo.Content{Manifest: []byte(`{"format": 1, "proof": {"with": []}}`)}
	debs, _ := filepath.Glob(dir + "/*.deb")
	for _, path := range debs {
		data, err := os.ReadFile(path)
		must(t, err)
		pkg, files := debtest.Load(t, path)
		maps.DeleteFunc(files, func(_ string, file deb.File) bool { return file.Kind == deb.Directory })
		content.Packages = append(content.Packages, aptrepo.Package{
			Path: path, Control: pkg.Control, Size: int64(len(data)), SHA256: fmt.Sprintf("%x", sha256.Sum256(data)),
			Files: slices.Collect(maps.Keys(files)),
		})
	}
	repository, err := aptrepo.Open(t.Context(), o.Dir, aptrepo.Options{Keys: keys, Create: true})
	must(t, err)
	defer repository.Close()
	must(t, repository.Add(t.Context(), aptrepo.Build{
		Suite: suite, Architecture: "amd64", Version: "24.04-1", Series: "24.04", Revision: "1", Fingerprint: "stand-ins",
	}, content))
	return o
}

func TestPrebuiltModules(t *testing.T) {
	shelf := shelve(t)
	n := newNode(t, shelf)
	o := publish(t, shelf+"/24.04", "bookworm", n.kernel)
	o.With = []string{"mofed-iser-dkms"}
	result, shown := build(t, o)
	if !result.Added || result.Package != "mofed-kernel-modules-"+n.kernel || result.Metapackage != "mofed-kernel-modules-amd64" {
		t.Fatalf("got %+v", result)
	}
	testenv.Contains(t, shown, "Compiling mofed-iser-dkms", "s compiling", "Proving")
	newSigningKey(t, &o, "The cluster")
	if result, shown = build(t, o); !result.Added || !result.Signed || strings.Contains(shown, "Compiling") {
		t.Errorf("a new key gave %+v after\n%s", result, shown)
	}
	o.With, o.SignKey, o.SignCertificate = nil, "", "" // they are remembered
	if again, _ := build(t, o); again.Added || again.Version != result.Version {
		t.Errorf("a second run gave %+v", again)
	}

	// The node has the stub, and Debian is about to offer it a later kernel.
	debian := filepath.Join(shelf, "debian")
	must(t, os.Mkdir(debian, 0o755))
	fakeKernel(t, debian, n.kernel, "1")
	const next = "6.1.0-999-amd64"
	fakeKernel(t, debian, next, "99")
	n.install(gpu, "/shelf/debian/linux-image*_1_*.deb")
	n.follow(shelf, o)
	clean := n.snapshot()

	installed := n.install(result.Metapackage, "mofed-peermem")
	if n.want(installed, "rpcrdma", "is a stub"); strings.Contains(installed, "WARNING: Linux") {
		t.Errorf("a node with its modules was warned:\n%s", installed)
	}
	n.wantGood(n.kernel)
	n.wantFoundByName()
	n.want(n.Run("modinfo -k "+n.kernel+" -F signer ib_core; modinfo -k "+n.kernel+" -F signer ib_iser"), "The cluster\nThe cluster\n")
	if status := n.Run("dkms status"); strings.Contains(status, "mlnx") {
		t.Errorf("the node compiled OFED:\n%s", status)
	}

	n.want(n.Run("apt-get -qy full-upgrade"), "kept back:\n  linux-headers-amd64 linux-image-amd64\n", " 0 newly installed, 0 to remove")

	n.then("an urgent kernel", func(n *node) {
		n.want(n.install("linux-image-"+next), "WARNING: Linux "+next+" has no OFED modules", " 0 to remove")
		n.want(n.fail("mofed-peermem status"), next+" has no OFED driver")
	})
	n.then("to DKMS", func(n *node) {
		n.install("mofed-kernel-dkms")
		n.wantGood(n.kernel)
		n.want(n.module(n.kernel, "ib_core"), "/updates/dkms/")
	})
	n.Run("apt-get -qy purge 'mofed-*'")
	n.wantSnapshot(clean)
	n.want(n.Run("modinfo -k "+n.kernel+" -n ib_core"), n.inTreeCore())
}
