package resolver_test

import (
	"slices"
	"testing"

	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/resolver"
)

// checkRealSuite asks a real suite what every build asks of it.
func checkRealSuite(t *testing.T, source debindex.Options, number string) *resolver.Suite {
	source.CacheDir = testenv.CacheDir(t)
	suite, err := resolver.Load(t.Context(), source)
	if err != nil {
		t.Fatal(err)
	}
	if fingerprint, err := resolver.Fingerprint(t.Context(), source); fingerprint != suite.Fingerprint() || suite.Number() != number {
		t.Errorf("Debian %s has the fingerprints %s and %s: %v", suite.Number(), suite.Fingerprint(), fingerprint, err)
	}
	for soname, want := range map[string]string{
		"libm.so.6": "libc6", "libgcc_s.so.1": "libgcc-s1", "libstdc++.so.6": "libstdc++6", "libnl-route-3.so.200": "libnl-route-3-200",
		"libblas.so.3": "libblas3 | libblas.so.3", "libhcoll.so.1": "",
	} {
		if got, _ := suite.LibraryDepends(soname); got != want {
			t.Errorf("%s comes from %q, want %q", soname, got, want)
		}
	}
	proof, err := suite.Prove(t.Context(), packages{
		pkg("harmless; Depends: libnl-3-200, python3:any", program("", "libnl-3.so.200", "libc.so.6")),
		pkg("harmful; Conflicts: libibverbs1"),
	}, resolver.ProofOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if len(proof.Problems) != 2 || slices.ContainsFunc(proof.Problems, func(p resolver.Problem) bool { return p.Package != "harmful" }) {
		t.Errorf("the problems are:\n%v", proof.Err())
	}
	return suite
}

func TestRealBookworm(t *testing.T) {
	suite := checkRealSuite(t, debindex.Options{Suite: "bookworm", Architecture: "amd64"}, "12")
	for path, want := range map[string]string{
		"/usr/bin/ls": "coreutils", "/bin/ibsim": "ibsim-utils", "/usr/sbin/dkms": "dkms", "/usr/bin/nvcc": "nvidia-cuda-toolkit",
	} {
		if got := suite.Owners(path); !slices.Equal(got, []string{want}) {
			t.Errorf("%s belongs to %v, want %s", path, got, want)
		}
	}
	if !slices.ContainsFunc(suite.Coverage().Indexes, func(i resolver.Index) bool { return i.Suite == "bookworm-security" && !i.Empty }) {
		t.Errorf("no security updates in %+v", suite.Coverage())
	}
	impact, err := suite.Impact(t.Context(), packages{
		pkg("ucx; Conflicts: libucx0 (<< 1.17)"),
		pkg("libibverbs-dev; Version: 2404mlnx51-1"),
		pkg("ibverbs-providers; Version: 2404mlnx51-1; Provides: libefa1, libmlx5-1", file{Path: libDir + "libmlx5.so.1"}),
	}, nil)
	if err != nil || len(impact.With) != 6 || len(impact.Removed) != 5 {
		t.Fatalf("%+v, %v", impact, err)
	}
	testenv.Contains(t, impact.Findings[0].Chains[0], "ucx conflicts with libucx0, which libopenmpi3 needs, which libopenmpi-dev needs")
	testenv.Contains(t, impact.Findings[1].Explanation, "lacks its libefa.so.1", "libfabric1")
}
