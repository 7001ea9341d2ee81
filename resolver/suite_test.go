package resolver_test

import (
	"slices"
	"strings"
	"testing"

	"mofedeb/resolver"
)

// control expands "name; Field: value; ..." to a paragraph, of version 1 unless it says otherwise.
func controlText(short string) string {
	text := "Package: " + strings.ReplaceAll(short, "; ", "\n") + "\n"
	if !strings.Contains(text, "Version:") {
		text += "Version: 1\n"
	}
	return text
}

func paragraphs(shorts ...string) string {
	var text strings.Builder
	for _, short := range shorts {
		text.WriteString(controlText(short) + "\n")
	}
	return text.String()
}

const libDir = "/usr/lib/x86_64-linux-gnu/"

func debianPackages() string {
	return paragraphs(
		"dpkg; Essential: yes; Depends: libc6, zlib1g", "libc6", "zlib1g", "libnl-3-200",
		"libibverbs1; Version: 44; Depends: libc6",
		"ibverbs-providers; Version: 44; Provides: libefa1, libmlx5-1; Breaks: old-provider (<< 5)",
		"libfabric1; Depends: ibverbs-providers, libibverbs1, libefa1",
		"libucx0; Version: 1.13", "libucx0; Version: 1.12",
		"libopenmpi3; Depends: libucx0, libfabric1", "libopenmpi-dev; Depends: libopenmpi3", "libboost-all-dev; Depends: libopenmpi-dev",
		"libblas3; Provides: libblas.so.3", "libopenblas0; Provides: libblas.so.3", "libpsm-infinipath1",
		"libjack0", "libjack-jackd2-0", "ibsim-utils", "private",
		"exim; Provides: mta; Conflicts: mta", "postfix; Provides: mta; Conflicts: mta",
	)
}

func smallDebian(t *testing.T) *resolver.Suite {
	t.Helper()
	suite, err := resolver.NewSuite("bookworm", "amd64", debianPackages(), map[string][]string{
		"/lib/x86_64-linux-gnu/libc.so.6":             {"libc6"},
		"/lib/x86_64-linux-gnu/libz.so.1":             {"zlib1g"},
		libDir + "libibverbs.so.1":                    {"libibverbs1"},
		libDir + "libfabric.so.1":                     {"libfabric1"},
		libDir + "libefa.so.1":                        {"ibverbs-providers"},
		libDir + "libmlx5.so.1":                       {"ibverbs-providers"},
		libDir + "libucp.so.0":                        {"libucx0"},
		libDir + "blas/libblas.so.3":                  {"libblas3"},
		libDir + "openblas/libblas.so.3":              {"libopenblas0"},
		libDir + "libjack.so.0":                       {"libjack-jackd2-0", "libjack0"},
		"/usr/lib/libpsm1/libpsm_infinipath.so.1.16":  {"libpsm-infinipath1"},
		"/usr/lib/private/libhidden.so.1":             {"private"},
		"/usr/bin/ibsim":                              {"ibsim-utils"},
		"/sbin/start-stop-daemon":                     {"dpkg"},
		"/usr/share/doc/ibsim-utils/name with spaces": {"ibsim-utils"},
	})
	if err != nil {
		t.Fatal(err)
	}
	return suite
}

func TestSuiteAnswersAboutNames(t *testing.T) {
	suite := smallDebian(t)
	if !suite.Has("libucx0") || !suite.Has("libefa1") || suite.Has("ucx") || suite.Number() != "12" {
		t.Error("Has or Number is wrong")
	}
	for relation, want := range map[string]bool{
		"gone | libucx0 (>= 1.13)": true, "libefa1": true, "libefa1 (>= 1)": false,
		"libucx0 (= 1.12)": false, // apt does not pick a superseded version
	} {
		if suite.Satisfies(relation) != want {
			t.Errorf("Satisfies(%q) is not %v", relation, want)
		}
	}
	if got := suite.Opponents("old-provider", "4"); !slices.Equal(got, []string{"ibverbs-providers"}) || suite.Opponents("old-provider", "5") != nil {
		t.Errorf("the opponents are %v", got)
	}
}

func TestPathsFoldMergedUsrOnBothSides(t *testing.T) {
	suite := smallDebian(t)
	for path, want := range map[string]string{
		"/bin/ibsim": "ibsim-utils", "/usr/sbin/start-stop-daemon": "dpkg", "/sbin/start-stop-daemon": "dpkg",
		"/usr/share/doc/ibsim-utils/name with spaces": "ibsim-utils", "/usr/bin/ibsi": "", "/usr/bin": "", "/share/doc": "",
	} {
		if got := strings.Join(suite.Owners(path), ","); got != want {
			t.Errorf("%s belongs to %q, want %q", path, got, want)
		}
	}
	for path, want := range map[string]bool{"/usr/sbin": true, "/bin/": true, "/lib/private": true, "/usr/bin/ibsim": false, "/usr/lib/priv": false, "/opt": false} {
		if suite.IsDirectory(path) != want {
			t.Errorf("IsDirectory(%s) is not %v", path, want)
		}
	}
}

func TestLibraryDepends(t *testing.T) {
	withContents := smallDebian(t)
	without, err := resolver.NewSuite("bookworm", "amd64", debianPackages(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for soname, want := range map[string][2]string{
		"libc.so.6":              {"libc6", "libc6"},
		"libz.so.1":              {"zlib1g", "zlib1g"},
		"libnl-3.so.200":         {"", "libnl-3-200"},
		"libefa.so.1":            {"ibverbs-providers", "libefa1"},
		"libblas.so.3":           {"libblas3 | libblas.so.3", "libblas3 | libblas.so.3"},
		"libjack.so.0":           {"libjack0 | libjack-jackd2-0", "libjack0"},
		"libpsm_infinipath.so.1": {"libpsm-infinipath1", "libpsm-infinipath1"},
		"libhidden.so.1":         {"", ""},
		"dpkg":                   {"", ""},
		"":                       {"", ""},
	} {
		for i, suite := range []*resolver.Suite{withContents, without} {
			if got, ok := suite.LibraryDepends(soname); got != want[i] || ok != (got != "") {
				t.Errorf("%q in suite %d: got %q, %v; want %q", soname, i, got, ok, want[i])
			}
		}
	}
}
