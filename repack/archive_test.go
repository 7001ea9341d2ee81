package repack

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/elftest"
	"mofedeb/internal/testkit/testenv"
)

func TestTheArchiveLayoutHasAreasAndVersionsOfItsOwn(test *testing.T) {
	t := newFixture(test)
	t.recipes = "{match: [free, gpu, addon, binary], reason: known, licence: {name: GPL-2+ or BSD-2-Clause, source: a test, redistributable: true}}, " +
		"{match: [eula], reason: known, licence: {name: GPL-2 and Vendor-EULA, source: a test, redistributable: true}}"
	for _, fields := range []string{"free\nVersion: 4.2-0.0", "gpu\nVersion: 1:3.9", "addon\nDepends: binary", "binary\nVersion: 1.0-1.24", "eula"} {
		name, _, _ := strings.Cut(fields, "\n")
		t.vendor(fields, debtest.Text("/usr/share/"+name+"/a", "a"), debtest.Text("/usr/lib/lib"+name+".la", "a"))
	}
	t.options.Prefix, t.options.Compression = "/usr/lib/mofed", "xz"
	t.options.Sources = map[string]string{"free": "free", "gpu": "gpu", "addon": "addon", "eula": "eula"}
	t.options.Tarballs = map[string]Tarball{"free": {Version: "24.10.0", Copyright: []byte("drafted")}, "gpu": {Version: "3.1", CUDA: true}}
	t.repack()
	for name, want := range map[string][2]string{
		"free": {"net", "24.10.0+ofed24.04.1-1"}, "gpu": {"contrib/net", "1:3.9+ofed24.04.1-1"}, "addon": {"contrib/net", "1.0+ofed24.04.1-1"},
		"binary": {"non-free/net", "1.0-1.24-1"}, "eula": {"non-free/net", "1.0+ofed24.04.1-1"}, "env": {"net", "24.04-1-1"},
	} {
		t.ours("mofed-"+name).wantFields("Section", want[0], "Version", want[1]+"+mofedeb1~deb12")
	}
	t.equal("copyright", t.ours("mofed-free").content("/usr/share/doc/mofed-free/copyright"), "drafted")
	t.equal("libtool's file", t.ours("mofed-free").content("/usr/lib/mofed/lib/libfree.la"), "")
}

func TestAnUploadMeetsDependenciesAndAnotherRevisionDoesNot(test *testing.T) {
	t := newFixture(test)
	for _, fields := range []string{"user\nDepends: sibling, other", "sibling", "other", "driver\nDepends: other (= 1.0-1)"} {
		t.vendor(fields, debtest.Text("/usr/share/"+fields[:4]+"/a", "a"))
	}
	t.recipes = "{match: [driver], reason: a test, kind: kernel}"
	t.options.Sources = map[string]string{"user": "one", "sibling": "one"}
	t.repack()
	roomy := t.plan.WithRoomForUploads()
	dependsOf := func(name string) control.Relations {
		return roomy.Packages[slices.IndexFunc(roomy.Packages, func(p Package) bool { return p.Name == name })].Relations["Depends"]
	}
	t.equal("the driver's", dependsOf("mofed-driver").String(), "mofed-other (>= 1.0-1+mofedeb1~deb12)")
	depends := dependsOf("mofed-user")
	testenv.Contains(t, depends.String(), "mofed-sibling (= ")
	for suffix, want := range map[string]bool{"1~deb12": true, "1~deb12+b1": true, "1~deb12.1": true, "1~deb12u1": true, "2~deb12": false, "1.1~deb12": false, "0.1~deb12": false} {
		refused := slices.ContainsFunc(depends, func(c control.Alternatives) bool {
			return c[0].Name == "mofed-other" && !c[0].Allows("1.0-1+mofedeb"+suffix)
		})
		if refused == want {
			t.Errorf("%s, of +mofedeb%s: want %v", depends, suffix, want)
		}
	}
}

func TestUploadsSortAsTheirSourcesDo(t *testing.T) {
	const published, source = "2.0+mofedeb3~deb12", "2.0-1+mofedeb3~deb12"
	random := rand.New(rand.NewPCG(1, 2))
	upload := func() string {
		return []string{source, source + "+b%d", source + ".%d", "2.0-1+mofedeb1%d~deb12", "2.0-2%d", "2.1%d-1"}[random.IntN(6)]
	}
	for range 200 {
		a, b := strings.ReplaceAll(upload(), "%d", fmt.Sprint(random.IntN(9))), strings.ReplaceAll(upload(), "%d", fmt.Sprint(random.IntN(9)))
		first, second := UploadVersion(published, source, a), UploadVersion(published, source, b)
		if (control.CompareVersions(a, b) < 0) != (control.CompareVersions(first, second) < 0) || control.CompareVersions(first, published) < 0 {
			t.Fatalf("%s and %s become %s and %s", a, b, first, second)
		}
	}
}

func TestAPlanIsRefittedToAnotherArchitecture(test *testing.T) {
	t := newFixture(test)
	const before, after = "/usr/lib/s390x-linux-gnu/", "/usr/lib/riscv64-linux-gnu/"
	library := elftest.Library{Strings: []string{after + "plugins/"}}
	t.vendor("novel\nArchitecture: riscv64", debtest.Text(after+"libn.so.1", string(library.Build(t))), debtest.Text(after+"dropped", ""))
	inventory, err := Scan(t.Context(), t.debs, t.dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	moved, _ := padded(before+"plugins/", "/opt/mofed/lib/plugins/")
	plan, err := inventory.Refit(PackagePlan{Architecture: "s390x", Files: []FilePlan{
		{Path: "/opt/mofed/lib/libn.so.1", From: before + "libn.so.1", Edits: []Edit{{before + "plugins/", moved, true}}},
		{Path: "/opt/mofed/bin/gone", From: "/usr/bin/gone"}, {Path: "/usr/bin/gone", Link: "/opt/mofed/bin/gone"},
	}}, DefaultPrefix, func(name string) bool { return name == before+"dropped" })
	if err != nil || plan.Architecture != "riscv64" || len(plan.Files) != 1 {
		t.Fatalf("got %+v, %v", plan, err)
	}
	if edit := plan.Files[0].Edits[0]; edit.Old != after+"plugins/" || len(edit.New) != len(edit.Old) {
		t.Errorf("got %+v", edit)
	}
}
