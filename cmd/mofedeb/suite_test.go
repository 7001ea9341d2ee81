package main

import (
	"testing"

	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
)

func TestTheSuiteIsTheBundlesOwn(t *testing.T) {
	d := newVendorDesk(t)
	build := func(want int, args ...string) string {
		t.Helper()
		status, stdout, stderr := d.run(append([]string{"build", "--out", d.repo.Dir, "--key", d.repo.KeyFile, "--vendor-key", d.vendor.File}, args...)...)
		if status != want {
			t.Fatalf("%v: exit status %d\n%s", args, status, stderr)
		}
		return stderr + stdout
	}
	testenv.Contains(t, build(0, d.release("24.04-0.6.6.0").Tarball(), "--with", "", "--prefix", "/opt/site"), "Published 24.04-0.6.6.0 for bookworm")
	testenv.Contains(t, d.repo.Read("index.html"), ". /opt/site/env.sh", "mofed-run", "mofedeb doctor")
	next := d.release("24.10-1.1.4.0")
	testenv.Contains(t, build(0, next.Tarball()), "settings for bookworm: --prefix /opt/site", "files to /opt/site", ". /opt/site/env.sh", "mofedeb doctor")

	loose := t.TempDir()
	debtest.Write(t, loose, "Package: fabric-tool\nArchitecture: all")
	testenv.Contains(t, build(2, loose), "does not say which Debian release", "--suite bookworm", "the repository has bookworm")
	testenv.Contains(t, build(2, "mofed:24.10"), "one bundle per Debian release", "pass --suite")
	next.Distribution = "ubuntu22.04"
	testenv.Contains(t, build(2, next.Tarball()), "made for ubuntu22.04", "--allow-foreign")
	testenv.Contains(t, build(1, bundletest.File(t, "empty.tgz", nil)), "is empty")

	// The warning comes before Debian is read, so a mirror that lacks the suite ends this build early.
	next.Distribution = "debian13"
	testenv.Contains(t, build(1, next.Tarball(), "--mirror", d.site.URL), "made for trixie, which is new to the repository")
}
