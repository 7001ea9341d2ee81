package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

func TestSyncBuildsProvesAndThenRests(t *testing.T) {
	d := newVendorDesk(t)
	offer := func(version string) string {
		dir := "mlnx_ofed/" + version + "/debian12.5/" + runtime.GOARCH
		d.site.Add(dir, d.release(version).Flat())
		return filepath.Join(d.site.Dir, dir)
	}
	offer("24.10-1.1.4.0")
	withheld := offer("24.10-2.1.8.0") + "/mlnx-ofed-all_24.10-2.1.8.0_all.deb"
	offer("24.10-3.2.5.0")
	repotest.Check(t, os.Rename(withheld, withheld+".late"))

	config := bundletest.File(t, "mofedeb.yaml", fmt.Appendf(nil, `format: 1
out: %s
url: https://apt.example.org/mofed
keys: [%s]
vendor-keys: [%s]
follow:
  - {release: "mofed:24.10", newest: 3, suites: [bookworm], architectures: [%s], with: [site-tool], apt-sources: [site.list]}
`, d.repo.Dir, d.repo.KeyFile, d.vendor.File, runtime.GOARCH))
	// The proof fails unless it finds site-tool, which only this source has.
	site := filepath.Dir(config)
	debtest.Write(t, site, "Package: site-tool\nArchitecture: all")
	testenv.Run(t, "sh", "-ec", `cd "$0"; dpkg-scanpackages . >Packages; echo "deb [trusted=yes] file:$0 ./" >site.list`, site)
	sync := func(wantStatus int, want ...string) {
		t.Helper()
		status, stdout, stderr := d.run("sync", "--config", config)
		if status != wantStatus {
			t.Fatalf("exit status %d\n%s%s", status, stdout, stderr)
		}
		testenv.Contains(t, stdout, want...)
	}

	sync(1, "2 built, 1 failed", "missing mlnx-ofed-all_24.10-2.1.8.0_all.deb", "    mofed-fabric-tool: 24.10-1.1.4.0")
	repotest.Check(t, os.Rename(withheld+".late", withheld))
	sync(0, "1 built")
	before := d.repo.Tree()
	sync(0, "nothing new")
	if !maps.Equal(d.repo.Tree(), before) {
		t.Error("a run with nothing new changed the repository")
	}

	d.repo.Verify()
	testenv.Contains(t, d.repo.Read("mofedeb.sources"), "https://apt.example.org/mofed")
	apt := repotest.NewApt(t, "copy:"+d.repo.Dir, "bookworm", d.repo.Read("mofedeb-archive-keyring.gpg"))
	_, err := apt.Try("apt-get", "update")
	repotest.Check(t, err)
	policy, err := apt.Try("apt-cache", "policy", "mofed-all")
	repotest.Check(t, err)
	testenv.Contains(t, policy, "Candidate: 24.10-3.2.5.0", "24.10-2.1.8.0", "24.10-1.1.4.0")
}
