package chroot_test

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/disk"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/pgptest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

func TestARootInstallsFromAFurtherSourceBehindTheHostsCertificateAndPassword(t *testing.T) {
	dir, key := t.TempDir(), pgptest.NewKey(t)
	write := func(name, format string, args ...any) string {
		repotest.Check(t, disk.WriteAtomic(filepath.Join(dir, name), fmt.Appendf(nil, format, args...), 0o644))
		return filepath.Join(dir, name)
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "opensesame" {
			http.Error(w, "no", http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	defer server.Close()
	spec := debtest.Spec(t, "Package: further\nVersion: 1\nArchitecture: all")
	spec.Members = map[string][]byte{"postinst": []byte("#!/bin/sh\ngrep -rs opensesame /dev/host /etc/apt >/seen\necho done >>/seen\n")}
	data, err := os.ReadFile(debtest.Save(t, t.TempDir(), spec))
	repotest.Check(t, err)
	write("a.deb", "%s", data)
	index := fmt.Sprintf("Package: further\nVersion: 1\nArchitecture: all\nFilename: ./a.deb\nSize: %d\nSHA256: %x\n", len(data), sha256.Sum256(data))
	write("Packages", "%s", index)
	write("InRelease", "%s", key.Clearsign(fmt.Appendf(nil, "Date: Sat, 10 Feb 2024 11:07:25 UTC\nSHA256:\n %x %d Packages\n", sha256.Sum256([]byte(index)), len(index))))
	t.Setenv("APT_CONFIG", write("apt.conf", `Acquire::https::%s::CaInfo %q; Dir::Etc::netrc %q;`, "127.0.0.1",
		write("ca.pem", "%s", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		write("auth.conf", "machine %s login site password opensesame\n", server.Listener.Addr())))

	store, err := chroot.Open(t.Context(), filepath.Dir(testroot.StoreDir(t)), "", write("site.list", "deb [signed-by=%s] %s /\n", key.File, server.URL))
	repotest.Check(t, err)
	root, err := store.New(t.Context(), chroot.Spec{Suite: "bookworm", Packages: []string{"further"}})
	repotest.Check(t, err)
	t.Cleanup(func() { _ = root.Remove() })
	seen, err := root.Output(t.Context(), chroot.Command{Args: []string{"cat", "/seen"}})
	if testenv.Contains(t, seen, "done"); err != nil || strings.Contains(seen, "opensesame") {
		t.Errorf("a package's script saw %q (%v)", seen, err)
	}
}
