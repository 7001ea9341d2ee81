package resolver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestImpactOfAnUntouchedBundle(t *testing.T) {
	impact, err := smallDebian(t).Impact(t.Context(), packages{
		pkg("all; Depends: ucx, ibverbs-providers (>= 2404)"),
		pkg("ucx; Conflicts: libucx0 (<< 1.17)", file{Path: "/usr/lib/libucp.so.0"}),
		pkg("old-ucx", file{Path: "/usr/lib/libucp.so.0.0.0", Soname: "libucp.so.0"}),
		pkg("ibverbs-providers; Version: 2404; Provides: libefa1", file{Path: libDir + "libmlx5.so.1"}),
		pkg("libibverbs1; Version: 41", file{Path: "/usr/lib/libibverbs.so.1"}),
		pkg("ibsim", file{Path: "/bin/ibsim"}),
		pkg("polite; Replaces: ibsim-utils", file{Path: "/bin/ibsim"}),
		pkg("ancient; Depends: python2"),
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for _, finding := range impact.Findings {
		fmt.Fprintf(&got, "%s: %s\n", finding.Kind, strings.Join(append([]string{finding.Explanation}, finding.Chains...), "\n  "))
	}
	const want = `coexists: ucx removes libboost-all-dev and libopenmpi-dev (4 of the 10 packages on such a node)
  ucx conflicts with libucx0, which libopenmpi3 needs, which libopenmpi-dev needs
  ucx conflicts with libucx0, which libopenmpi3 needs, which libopenmpi-dev needs, which libboost-all-dev needs
libraries: ibverbs-providers takes the place of Debian's ibverbs-providers, but lacks its libefa.so.1; whatever links to one fails to load, and Debian's package is a dependency of libfabric1
sonames: old-ucx and Debian's libucx0 have libucp.so.0 in different directories, and the loader gives every program the same copy
paths: ibsim and Debian's ibsim-utils both ship /usr/bin/ibsim, so dpkg aborts
paths: polite and Debian's ibsim-utils both ship /usr/bin/ibsim, so Debian's copy is overwritten
relations: ucx cannot be installed beside Debian's libucx0
superseded: ibverbs-providers 2404 outranks Debian's 44, so Debian's fixes never arrive
superseded: libibverbs1 41 does not outrank Debian's 44, so an upgrade swaps it out
installable: ancient needs python2, which no package provides
`
	if got.String() != want || !slices.Equal(impact.Removed, []string{"libboost-all-dev", "libopenmpi-dev"}) {
		t.Errorf("removes %v:\n%s", impact.Removed, &got)
	}
}
