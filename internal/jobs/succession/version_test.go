package succession

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"

	"mofedeb/internal/debian/control"
	"mofedeb/repack"
)

func TestVersionsAreOrderedLikeTheirReleases(t *testing.T) {
	vendors := []string{"3.10", "3.1-1", "3.10-0.git5ebd327da983.2410068", "4.0", "4.0.105", "1:2.0-1", "2:0.1", "3.1~rc1-1", "2410mlnx54-1.2410068",
		"2510.0.11-1", "24.10-2.1.8.0", "24.10-2.1.8.0+doca2.9.2.012000", "25.10", "0"}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		published := map[int]string{}
		for _, release := range random.Perm(6) {
			var h history
			for other := range 6 {
				if version := published[other]; version != "" {
					h = append(h, neighbour{sameSuite: true, side: cmp.Compare(other, release), versions: map[string]string{"p": version}})
				}
			}
			vendor := vendors[random.IntN(len(vendors))]
			version := orderedVersion(repack.Version{Base: vendor, Suite: "deb12"}, fmt.Sprint(release+1), h.bounds("p")).String()
			if err := control.CheckVersion(version); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			for other, theirs := range published {
				if control.CompareVersions(theirs, version)*(other-release) <= 0 {
					t.Fatalf("seed %d: release %d gets %s for %s, beside %v", seed, release, version, vendor, published)
				}
			}
			if published[release] = version; len(h) == 0 && version != fmt.Sprint(vendor, "+mofedeb", release+1, "~deb12") {
				t.Fatalf("a first build turns %s into %s", vendor, version)
			}
		}
	}
}

func TestAVersionDoesNotGrowWithEachBuild(t *testing.T) {
	const base = "3.10+really3.10.0+really3.1.1"
	if got := orderedVersion(repack.Version{Base: "3.1-1", Suite: "deb12"}, "4", []bound{{version: base + "+mofedeb3~deb12", side: -1}}).String(); got != base+"+mofedeb4~deb12" {
		t.Errorf("got %s", got)
	}
}
