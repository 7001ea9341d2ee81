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
	"mofedeb/internal/build/prebuilt"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/resolver"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// publish makes a repository of the debs in dir, and returns options that compile from it.
func publish(t *testing.T, dir, suite, kernel string) prebuilt.Options {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	keys, err := aptrepo.LoadKeys(t.Context(), aptrepo.KeyOptions{})
	must(t, err)
	o := prebuilt.Options{
		Dir: t.TempDir(), Repository: aptrepo.Options{Keys: keys}, Kernel: kernel,
		Debian: resolver.Source{Suite: suite, CacheDir: testenv.CacheDir(t)},
	}
	content := aptrepo.Content{Manifest: []byte("{}")}
	debs, _ := filepath.Glob(dir + "/*.deb")
	for _, path := range debs {
		data, err := os.ReadFile(path)
		must(t, err)
		pkg, files := debtest.Load(t, path)
		content.Packages = append(content.Packages, aptrepo.Package{
			Path: path, Control: pkg.Control.Bytes(), Size: int64(len(data)), SHA256: fmt.Sprintf("%x", sha256.Sum256(data)),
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
	o.SignKey, o.SignCertificate = filepath.Join(t.TempDir(), "key"), filepath.Join(t.TempDir(), "certificate")
	testenv.Run(t, "openssl", "req", "-x509", "-nodes", "-subj", "/CN=The cluster", "-newkey", "rsa:2048",
		"-keyout", o.SignKey, "-outform", "DER", "-out", o.SignCertificate)
	result, err := prebuilt.Build(t.Context(), o)
	if err != nil || !result.Added || result.Package != "mofed-kernel-modules-"+n.kernel {
		t.Fatalf("got %+v, %v", result, err)
	}
	if again, err := prebuilt.Build(t.Context(), o); err != nil || again.Added || again.Version != result.Version {
		t.Errorf("a second run gave %+v, %v", again, err)
	}

	// The node has the stub, and an empty package in place of the kernel image.
	debtest.Write(t, shelf, "Package: linux-image-"+n.kernel+"\nVersion: 99")
	n.install(gpu, "/shelf/linux-image-*.deb")
	n.Bind(o.Dir, "/repository")
	n.Run(`echo "deb [signed-by=/repository/mofedeb-archive-keyring.gpg] file:/repository bookworm non-free" >/etc/apt/sources.list
		apt-get -qq --error-on=any update`)
	clean := n.snapshot()

	n.want(n.install(result.Package, "mofed-peermem"), "rpcrdma", "is a stub")
	n.wantGood(n.kernel)
	n.want(n.Run("modinfo -k "+n.kernel+" -F signer ib_core; modinfo -k "+n.kernel+" -F signer ib_iser"), "The cluster\nThe cluster\n")
	if status := n.Run("dkms status"); strings.Contains(status, "mlnx") {
		t.Errorf("the node compiled OFED:\n%s", status)
	}

	n.then("to DKMS", func(n *node) {
		n.install("mofed-kernel-dkms")
		n.wantGood(n.kernel)
		n.want(n.module(n.kernel, "ib_core"), "/updates/dkms/")
	})
	n.Run("apt-get -qy purge 'mofed-*'")
	n.wantSnapshot(clean)
	n.want(n.Run("modinfo -k "+n.kernel+" -n ib_core"), n.inTreeCore())
}
