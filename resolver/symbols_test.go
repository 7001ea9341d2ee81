package resolver_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/elfinfo"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
	"mofedeb/resolver"
)

// Debian's real libraries judge the bounds: each version that they define is accepted, and the next of libstdc++'s is not.
func TestSymbolBoundsAgreeWithDebiansLibraries(t *testing.T) {
	for _, name := range []string{"bookworm", "trixie"} {
		suite, err := resolver.Load(t.Context(), debindex.Options{Suite: name, Architecture: runtime.GOARCH, CacheDir: testenv.CacheDir(t), NoContents: true})
		if err != nil {
			t.Fatal(err)
		}
		root := testroot.New(t, name)
		for soname := range strings.FieldsSeq("libc.so.6 libm.so.6 libstdc++.so.6 libgcc_s.so.1 libz.so.1 liblzma.so.5 libsystemd.so.0 libudev.so.1") {
			facts, err := elfinfo.Read(bytes.NewReader(root.ReadFile("/usr/lib/" + fspath.Triplet(runtime.GOARCH) + "/" + soname)))
			if err != nil {
				t.Fatal(err)
			}
			if relation, newest := suite.SymbolDepends(soname, facts.Defines); newest == "" || !suite.Satisfies(relation) {
				t.Errorf("%s: %s defines %q, which is taken to need %s", name, soname, newest, relation)
			}
			for count := range 40 {
				for _, version := range []string{fmt.Sprint("GLIBCXX_3.4.", count+1), fmt.Sprint("CXXABI_1.3.", count+1)} {
					if relation, _ := suite.SymbolDepends(soname, []string{version}); soname == "libstdc++.so.6" && suite.Satisfies(relation) != slices.Contains(facts.Defines, version) {
						t.Errorf("%s: %s is taken to need %s", name, version, relation)
					}
				}
			}
		}
	}
}
