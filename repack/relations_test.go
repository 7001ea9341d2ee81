package repack

import (
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

func (t *fixture) leftOut() string {
	return strings.Join(mapped(t.plan.LeftOut, func(out LeftOut) string { return out.Vendor + ": " + out.Reason }), "\n")
}

func TestNamesAndRelations(test *testing.T) {
	t := newFixture(test)
	t.recipes = "{match: [driver], reason: r, kind: kernel}"
	t.vendor("plugins\nProvides: libold1, libefa1\nBreaks: libold1, app (<< 0.5)\nReplaces: libold1\nMulti-Arch: same\nEssential: yes", plainFiles("/usr/lib/p")...)
	t.vendor("app\nDepends: libefa1, zlib1g (>= 1), rdma-core (>= 2404mlnx51), driver\nRecommends: driver, plugins\nConflicts: libfoo1 (<< 3), retired", plainFiles("/usr/lib/a")...)
	t.vendor("tree\nProvides: tree-api, libold1", plainFiles("/opt/mellanox/tree")...)
	t.vendor("rdma-core", plainFiles("/usr/sbin/rdma-ndd")...)
	t.vendor("driver\nDepends: tree (>= 0.9), coreutils", plainFiles("/usr/sbin/driver")...)
	t.vendor("mlnx-ofed-all\nDepends: app (>= 1.0), driver (>= 1.0)")
	t.vendor("mlnx-ofed-all-user-only\nDepends: app (>= 1.0), driver, mlnx-ofed-all")
	t.repack()
	t.ours("mofed-plugins").wantFields("Provides", "", "Breaks", "mofed-app (<< 0.5)", "Replaces", "", "Conflicts", "", "Multi-Arch", "", "Essential", "")
	t.ours("mofed-app").wantFields("Depends", "mofed-plugins=V, zlib1g (>= 1), rdma-core, mofed-env=V", "Recommends", "",
		"Conflicts", "retired, app", "Replaces", "app", "Provides", "", "Mofedeb-Vendor-Package", "app")
	t.ours("mofed-tree").wantFields("Provides", "tree (= 1.0-1), tree-api")
	t.ours("mofed-driver").wantFields("Depends", "mofed-tree (>= 0.9)")
	t.ours("mofed-all").wantFields("Depends", "mofed-app=V, mofed-driver=V", "Provides", "mlnx-ofed-all (= 1.0-1)")
	t.ours("mofed-all-user-only").wantFields("Depends", "mofed-app=V")
	testenv.Contains(t, t.leftOut(), "rdma-core: Debian's")
}

func TestWhatCannotBeInstalledGoesWithItsDependants(test *testing.T) {
	t := newFixture(test)
	t.options.Excluded = []string{"foo"} // Debian has a foo too, which must not stand in
	t.vendor("old\nDepends: python2", plainFiles("/usr/lib/1")...)
	t.vendor("user\nDepends: old", plainFiles("/usr/lib/2")...)
	t.vendor("flexible\nDepends: old | good\nRecommends: user", plainFiles("/usr/lib/3")...)
	t.vendor("good", plainFiles("/usr/lib/4")...)
	t.vendor("orphan\nDepends: foo", plainFiles("/usr/lib/5")...)
	t.vendor("all\nDepends: user, good, foo, absent, zlib1g")
	t.vendor("empty\nDepends: old")
	t.repack()
	t.ours("mofed-flexible").wantFields("Depends", "mofed-good=V, mofed-env=V", "Recommends", "")
	t.ours("mofed-all").wantFields("Depends", "mofed-good=V, zlib1g")
	t.equal("lost", t.ours("mofed-all").changes(LostMember), "absent foo user")
	testenv.Contains(t, t.leftOut(), "empty: none of", "orphan: it needs foo, which was excluded", "old: ", "python2", "user: ")
}

func TestVersionsKeepTheVendorsOrder(t *testing.T) {
	ours := func(base string) string { return Version{base, "1", "deb12"}.String() }
	testenv.Run(t, "dpkg", "--compare-versions", ours("24.10-1.1.4.0"), "lt", ours("24.10-1.1.4.0.105"))
	testenv.Run(t, "dpkg", "--compare-versions", "24.10-1.1.4.0", "lt", ours("24.10-1.1.4.0"))
}
