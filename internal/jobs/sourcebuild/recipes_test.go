package sourcebuild

import (
	"fmt"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/recipes"
)

func vendorSources(t *testing.T) (sources []*source) {
	book, err := recipes.Load()
	if err != nil {
		t.Fatal(err)
	}
	for _, names := range []string{
		"rdma-core rdma-core libibumad-dev python3-pyverbs", "perftest perftest", "mlnx-ofed-kernel mlnx-ofed-kernel-utils mlnx-ofed-kernel-dkms",
		"knem knem knem-dkms", "ibdump ibdump", "openvswitch libopenvswitch openvswitch-switch",
	} {
		s := &source{name: strings.Fields(names)[0], binaries: strings.Fields(names)[1:]}
		s.applyRecipes(book)
		sources = append(sources, s)
	}
	return sources
}

func TestRecipesCompleteTheVendorsBuildDependencies(t *testing.T) {
	sources := vendorSources(t)
	for i, want := range []string{
		"[python3-dev]", "[libibumad-dev libpci-dev]", "[dkms dh-dkms | dkms (<< 3.0) lsb-release]",
		"[linux-headers-generic dkms dh-dkms | dkms (<< 3.0) lsb-release]",
	} {
		if got := fmt.Sprint(sources[i].extra); got != want {
			t.Errorf("%s gets %s, want %s", sources[i].name, got, want)
		}
	}
	if steps, err := order(sources, []string{"perftest"}, nil); describe(steps) != "rdma-core() perftest(rdma-core)" {
		t.Errorf("the order: %s, %v", describe(steps), err)
	}
}

func TestSkippedSourcesAreNamedUnlessTheUserChose(t *testing.T) {
	for _, c := range []struct {
		o       Options
		wanted  int
		skipped string
	}{
		{Options{}, 4, "ibdump openvswitch "},
		{Options{Exclude: []string{"ibdump"}}, 4, "openvswitch "},
		{Options{Only: []string{"ibdump"}}, 5, ""},
	} {
		wanted, results := c.o.withoutSkipped(vendorSources(t))
		skipped := ""
		for _, r := range results {
			if r.Status == Skipped && r.Reason != "" && !r.Faulty() {
				skipped += r.Source + " "
			}
		}
		if len(wanted) != c.wanted || skipped != c.skipped {
			t.Errorf("%+v: %d wanted, and skipped %v", c, len(wanted), results)
		}
	}
}

func TestCameOutEmpty(t *testing.T) {
	for _, c := range []struct {
		fields, file string
		want         bool
	}{
		{"", "/usr/share/doc/a/changelog.Debian.gz", true},
		{"", "/usr/share/doc/a/manual.txt", false},
		{"", "/usr/lib/python3/dist-packages/a.so", false},
		{"\nSection: metapackages", "/usr/share/doc/a/changelog.gz", false},
	} {
		path := debtest.Write(t, t.TempDir(), "Package: a"+c.fields, debtest.Text("/usr/share/doc/a/copyright", "c"), debtest.Text(c.file, "x"),
			deb.File{Path: "/usr/lib/a", Kind: deb.Directory})
		if got := cameOutEmpty(path); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
