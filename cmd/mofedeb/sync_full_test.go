//go:build full

package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
	"mofedeb/internal/testkit/testvm/standin"
)

func TestSyncCompilesModulesAndThenRests(t *testing.T) {
	roots := testroot.StoreDir(t)
	d := newVendorDesk(t)
	repotest.Check(t, os.Symlink(roots, filepath.Join(os.Getenv("XDG_CACHE_HOME"), "mofedeb", "chroot")))
	const version = "24.10-1.1.4.0"
	debs := []string{debtest.Write(t, t.TempDir(), "Package: mlnx-ofed-all\nArchitecture: all\nDepends: mlnx-ofed-kernel-dkms\nVersion: "+version)}
	for _, spec := range standin.OFED(t, "24.10") {
		debs = append(debs, debtest.Save(t, t.TempDir(), spec))
	}
	d.site.Add("mlnx_ofed/"+version+"/debian12.5/amd64", bundletest.New(t, debs...).Signed(d.vendor).Flat())
	sync := func(modules, want string, flags ...string) {
		t.Helper()
		config := bundletest.File(t, "mofedeb.yaml", fmt.Appendf(nil, "format: 1\nout: %s\nlock: %[1]s.lock\nkeys: [%s]\nvendor-keys: [%s]\nmodules: %s\n"+
			"follow: [{release: 'mofed:24.10', suites: [bookworm], with: []}]\n", d.repo.Dir, d.repo.KeyFile, d.vendor.File, modules))
		status, stdout, stderr := d.run(append([]string{"sync", "--config", config}, flags...)...)
		if status != 0 {
			t.Fatalf("exit status %d\n%s%s", status, stdout, stderr)
		}
		testenv.Contains(t, stdout, want)
	}
	const amd64 = "{flavours: [amd64]}"
	sync("false", "1 built\n")
	sync(amd64, "modules missing for 1 of 1 kernels", "--dry-run")
	sync(amd64, "modules built for 1 of 1 kernels")
	testenv.Contains(t, d.repo.Read("dists/bookworm/non-free/binary-amd64/Packages"), "Package: mofed-kernel-modules-amd64\n")
	before := d.repo.Tree()
	if sync(amd64, "nothing new"); !maps.Equal(d.repo.Tree(), before) {
		t.Error("a run with nothing new changed the repository")
	}
}
