package resolver_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/debian/control"
	"mofedeb/resolver"
)

type (
	file     = resolver.File
	packages = []resolver.Package
)

func fields(short string) control.Paragraph {
	parsed, _ := control.ParseOne([]byte(controlText(short))) // Prove refuses the empty paragraph
	return parsed
}

func pkg(short string, files ...file) resolver.Package {
	return resolver.Package{Control: fields(short), Files: files}
}

func program(runPath string, needed ...string) file {
	return file{Path: "/opt/v/bin/tool", RunPath: strings.Fields(runPath), Needed: needed}
}

func status(shorts ...string) string {
	return strings.ReplaceAll(paragraphs(shorts...), "\n\n", "\nArchitecture: amd64\nStatus: install ok installed\n\n")
}

func TestProofFindsEachKindOfProblem(t *testing.T) {
	library := pkg("v-lib", file{Path: "/opt/v/lib/libv.so.1", Link: "libv.so.1.2"}, file{Path: "/opt/v/lib/libv.so.1.2", Soname: "libv.so.1"})
	verbs := pkg("v-verbs", file{Path: "/opt/v/lib/libibverbs.so.1"}, file{Path: "/opt/v/lib/libcm.so.1", RunPath: []string{"$ORIGIN"}, Needed: []string{"libibverbs.so.1"}})
	driver := resolver.Package{Control: fields("v-dkms; Provides: v-modules"), Kernel: true}
	for _, test := range []struct {
		name     string
		packages packages
		options  resolver.ProofOptions
		want     []string // "kind: part of the explanation"
	}{
		{name: "missing dependency", packages: packages{pkg("v; Depends: python2")}, want: []string{"installable: v needs python2, which no package provides"}},
		{name: "conflict", packages: packages{pkg("ucx; Conflicts: libucx0 (<< 1.17)")}, want: []string{
			"coexists: ucx conflicts with libucx0, which libopenmpi3 needs, which libopenmpi-dev needs", "relations: ucx conflicts with Debian's libucx0",
		}},
		{name: "conflict that does not fire", packages: packages{pkg("ucx; Conflicts: libucx0 (<< 1.13); Replaces: libucx0 (<< 1.13), libefa1")}},
		{name: "breaks what Debian provides", packages: packages{pkg("v; Breaks: libmlx5-1")}, options: resolver.ProofOptions{With: []string{}},
			want: []string{"relations: v breaks Debian's ibverbs-providers (as a provider of libmlx5-1)"}},
		{name: "broken by Debian", packages: packages{pkg("v; Provides: old-provider (= 4)")}, options: resolver.ProofOptions{With: []string{}},
			want: []string{"relations: Debian's ibverbs-providers breaks v (as a provider of old-provider)"}},
		{name: "Debian's names", packages: packages{pkg("ibsim-utils"), pkg("v; Provides: libefa1; Replaces: private")},
			want: []string{"relations: Debian also has a package ibsim-utils", "relations: files of Debian's private", "relations: v provides libefa1"}},
		{name: "eviction through Debian", packages: packages{pkg("v; Depends: exim")}, options: resolver.ProofOptions{With: []string{"postfix"}},
			want: []string{"coexists: v needs exim, which"}},
		{name: "impossible company", packages: packages{pkg("v")}, options: resolver.ProofOptions{With: []string{"postfix", "exim"}},
			want: []string{"coexists: even with none of these packages"}},
		{name: "node", packages: packages{pkg("v; Depends: libucx0 (>= 1.13)"), pkg("w; Depends: libjack0; Conflicts: original"), pkg("x; Conflicts: v")},
			options: resolver.ProofOptions{Status: status("libucx0; Version: 1.0", "original", "v; Version: 0.9")},
			want:    []string{"coexists: w conflicts with original; if that is the vendor's own package, run mofedeb migrate"}},
		{name: "node that has these packages", packages: packages{library, pkg("v; Depends: v-lib (= 1)", program("/opt/v/lib", "libv.so.1"))},
			options: resolver.ProofOptions{Status: status("v-lib", "v; Depends: v-lib (= 1)")}},
		{name: "node that has another release", packages: packages{pkg("mofed-env"), pkg("mofed-a; Depends: mofed-env (= 1)")},
			options: resolver.ProofOptions{Status: status("mofed-env; Version: 2", "mofed-new; Version: 2; Depends: mofed-env (= 2)")}},
		{name: "node with a provider of its own", packages: packages{pkg("v; Depends: libblas.so.3, site", program("", "libblas.so.3"))},
			options: resolver.ProofOptions{Status: status("site; Provides: libblas.so.3")}},
		{name: "node that hides no fault", packages: packages{library, pkg("v", program("/opt/v/lib", "libv.so.1"))},
			options: resolver.ProofOptions{Status: status("v-lib", "v")}, want: []string{"libraries: does not depend on v-lib"}},
		{name: "node of the release before", packages: packages{pkg("v; Depends: libefa1, libucx0 (>= 1.13)"), pkg("w; Conflicts: site")},
			options: resolver.ProofOptions{Status: status("base-files; Version: 11.1+deb11u9", "libucx0; Version: 1.0", "local; Depends: libucx0 (= 1.0)",
				"libefa1; Conflicts: ibverbs-providers", "site")}, want: []string{"coexists: w conflicts with site"}},
		{name: "node that cannot upgrade", packages: packages{pkg("v; Depends: libucx0 (>= 1.13)")},
			options: resolver.ProofOptions{Status: status("libucx0; Version: 1.0", "local; Depends: libucx0 (= 1.0)")}, want: []string{"coexists: which local needs"}},

		{name: "same path", packages: packages{pkg("v", file{Path: "/bin/ibsim"}, file{Path: "/usr/bin", Dir: true})},
			want: []string{"paths: v and Debian's ibsim-utils both ship /usr/bin/ibsim"}},
		{name: "file against directory", packages: packages{pkg("v", file{Path: "/usr/lib/private", Link: "x"}, file{Path: "/usr/bin/ibsim/x"})},
			want: []string{"paths: /usr/lib/private as a file", "paths: /usr/bin/ibsim as a directory"}},
		{name: "overlap", packages: packages{pkg("v", file{Path: "/lib/x"}), pkg("w", file{Path: "/usr/lib/x"}), pkg("x; Conflicts: w", file{Path: "/lib/x/y"})},
			want: []string{"overlaps: v and w can be installed together, but both ship /usr/lib/x", "overlaps: x and v"}},
		{name: "declared overlaps", packages: packages{
			pkg("v", file{Path: "/opt/x"}), pkg("v; Version: 2", file{Path: "/opt/x"}), pkg("w; Replaces: v", file{Path: "/opt/x"}),
			pkg("x; Depends: y", file{Path: "/opt/x"}), pkg("y; Conflicts: v, w"),
		}},
		{name: "shadowed SONAME", packages: packages{pkg("v", file{Path: "/usr/lib/libucp.so.0.0.0", Soname: "libucp.so.0"}, file{Path: "/opt/v/libucp.so.0", Soname: "libucp.so.0"})},
			want: []string{"sonames: v puts libucp.so.0 into /usr/lib, where the loader confuses it with that of Debian's libucx0"}},
		{name: "ld.so.conf.d", packages: packages{pkg("v", file{Path: "/etc/ld.so.conf.d/v.conf"})}, want: []string{"sonames: /etc/ld.so.conf.d/v.conf"}},

		{name: "libraries resolve", packages: packages{library, pkg("v; Depends: v-lib, libibverbs1, libblas3 | libblas.so.3, private",
			program("/opt/none $ORIGIN/../lib /usr/lib/private", "libv.so.1", "libc.so.6", "libblas.so.3", "libhidden.so.1", "/opt/v/lib/libv.so.1"))}},
		{name: "through a linked directory", packages: packages{library, pkg("v; Depends: v-lib", file{Path: "/opt/link", Link: "/opt/v/bin"}, program("/opt/link/../lib", "libv.so.1"))}},
		{name: "no RUNPATH", packages: packages{library, pkg("v; Depends: v-lib", program("opt/v/lib", "libv.so.1"))}, want: []string{"libraries: does not look in /opt/v/lib"}},
		{name: "only one alternative has it", packages: packages{library, pkg("v; Depends: v-lib | libc6", program("/opt/v/lib", "libv.so.1"))},
			want: []string{"libraries: does not depend on v-lib"}},
		{name: "Essential is no dependency", packages: packages{pkg("v", program("", "libz.so.1"))}, want: []string{"libraries: does not depend on Debian's zlib1g"}},
		{name: "bad links", packages: packages{pkg("v", file{Path: "/opt/v/liba.so", Link: "gone"}, file{Path: "/opt/v/libb.so", Link: "libb.so"}, program("/opt/v", "liba.so", "libb.so"))},
			want: []string{"libraries: is a link to gone", "libraries: is a link to libb.so"}},
		{name: "external", packages: packages{{Control: fields("v"), Files: []file{program("", "libcudart.so.12", "libgone.so.1")}, External: []string{"libcuda*"}}},
			want: []string{"libraries: v needs libgone.so.1 for /opt/v/bin/tool, which no package has"}},

		{name: "link to a library with Debian's SONAME", packages: packages{pkg("v", file{Path: "/usr/lib/libv.so.9", Link: "/opt/v/libz"}, file{Path: "/opt/v/libz", Soname: "libz.so.1"})},
			want: []string{"sonames: v puts libz.so.1 into /usr/lib"}},
		{name: "outside the list", packages: packages{pkg("v", file{Path: "/usr/local/bin/ibsim"}, file{Path: "/etc/profile.d/v.sh"}, file{Path: "/etc/v.conf"})},
			want: []string{"places: /etc/profile.d/v.sh, where it could change", "places: /usr/local/bin/ibsim, which would stand in for Debian's /usr/bin/ibsim"}},
		{name: "an exception overrides nothing", packages: packages{{Control: fields("v"), Files: []file{{Path: "/etc/profile.d/v.sh"}, {Path: "/etc/ld.so.preload"}}, Exceptions: []string{"/etc"}}},
			want: []string{"places: v ships /etc/ld.so.preload, which Debian has too"}},
		{name: "through a link", packages: packages{
			pkg("v", file{Path: "/opt/v/lib", Link: libDir}), pkg("w", file{Path: "/opt/v/lib/libz.so.1"}), pkg("x; Conflicts: v", file{Path: "/opt/v/lib/x"}),
		}, want: []string{"links: w writes below /opt/v/lib, which v makes a link to " + libDir}},
		{name: "Pre-Depends cycle", packages: packages{pkg("v; Pre-Depends: w"), pkg("w; Depends: x"), pkg("x; Depends: v"), pkg("y; Pre-Depends: w, libc6")},
			want: []string{"installable: v cannot be installed: it pre-depends on w"}},
		{name: "symbol versions", packages: packages{pkg("v; Depends: libc6", file{Path: "/opt/v/libv.so.1", Defines: []string{"V_1"}}, file{Path: "/opt/v/libplain.so.1"}, file{
			Path: "/opt/v/tool", RunPath: []string{"/opt/v"}, Needed: []string{"libv.so.1", "libplain.so.1", "libc.so.6"},
			Versions: map[string][]string{"libv.so.1": {"V_1", "V_2"}, "libplain.so.1": {"P_1"}, "libc.so.6": {"GLIBC_2.4", "GLIBC_2.38", "GLIBC_PRIVATE"}},
		})}, want: []string{"symbols: needs V_2 of libv.so.1, which that of v lacks", "symbols: needs GLIBC_2.38 of libc.so.6, which Debian's lacks"}},
		{name: "Debian's library comes first", packages: packages{verbs, pkg("v; Depends: v-verbs, libfabric1", program("/opt/v/lib", "libfabric.so.1", "libcm.so.1"))},
			want: []string{"load-order: loads Debian's libfabric.so.1 first, which may bring Debian's libibverbs.so.1 in place of that of v-verbs"}},
		{name: "ours comes first", packages: packages{verbs,
			pkg("v; Depends: v-verbs, libfabric1", program("/opt/v/lib", "libfabric.so.1", "libcm.so.1", "libibverbs.so.1")),
			pkg("w; Depends: v-verbs, libfabric1; Conflicts: v", program("/opt/v/lib", "libcm.so.1", "libfabric.so.1")),
		}},

		{name: "kernel", packages: packages{driver, pkg("all; Depends: v-dkms"), pkg("tools; Recommends: libc6 | v-modules"), {Control: fields("user; Depends: tools"), UserSpace: true}},
			want: []string{"kernel: user needs tools, which recommends v-dkms"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			proof, err := smallDebian(t).Prove(t.Context(), test.packages, test.options)
			if err != nil {
				t.Fatal(err)
			}
			if !slices.EqualFunc(proof.Problems, test.want, func(got resolver.Problem, want string) bool {
				kind, part, _ := strings.Cut(want, ": ")
				return string(got.Kind) == kind && strings.Contains(got.Explanation, part)
			}) {
				t.Errorf("got  %q\nwant %q", proof.Problems, test.want)
			}
			if (proof.Err() != nil) != (len(test.want) > 0) {
				t.Errorf("Err is %v", proof.Err())
			}
		})
	}
}

func TestProofStatesItsLimits(t *testing.T) {
	suite, err := resolver.NewSuite("trixie", "amd64", debianPackages(), nil)
	if err != nil {
		t.Fatal(err)
	}
	proof, err := suite.Prove(t.Context(), packages{pkg("v; Depends: libibverbs1",
		program("", "libodd.so.1", "libm.so.6", "libibverbs.so.1"), file{Path: "/opt/v/lib/libibverbs.so.1"})}, resolver.ProofOptions{})
	if err != nil || proof.Err() != nil {
		t.Fatal(err, proof)
	}
	notes := strings.Join(proof.Notes, "\n")
	for _, want := range []string{"trixie has no libopencv-dev", "Contents files were not read", "libodd.so.1", "runs on Debian's libibverbs.so.1"} {
		if !strings.Contains(notes, want) {
			t.Errorf("no %q in\n%s", want, notes)
		}
	}
	for _, check := range proof.Checks {
		if check.Skipped != (check.Kind == resolver.Paths) {
			t.Errorf("%+v", check)
		}
	}
}

func TestProofSaysWhatADependencyDisplaces(t *testing.T) {
	proof, err := smallDebian(t).Prove(t.Context(), packages{pkg("v; Depends: exim, libc6"), pkg("w; Depends: exim | postfix")}, resolver.ProofOptions{With: []string{}})
	want := []string{"exim, a dependency of v, makes apt remove postfix from a node that has one"}
	if err != nil || proof.Err() != nil || !slices.Equal(proof.Notes, want) {
		t.Errorf("got %+v, %v", proof, err)
	}
}

func TestAProofFromBeforeTheClosedListStillHolds(t *testing.T) {
	stored := pkg("v", file{Path: "/etc/cron.d/site"})
	for _, earlier := range []resolver.Proof{{}, {Checks: []resolver.Check{{Kind: resolver.Places}}}} {
		earlier.Redeclare(&stored)
		proof, err := smallDebian(t).Prove(t.Context(), packages{stored}, resolver.ProofOptions{})
		if err != nil || len(proof.Problems) != len(earlier.Checks) {
			t.Errorf("after %v: %+v, %v", earlier.Checks, proof, err)
		}
	}
}

func TestProofRefusesWhatItCannotJudge(t *testing.T) {
	for want, options := range map[string]resolver.ProofOptions{
		"has no package nosuch":      {With: []string{"libc6", "nosuch"}},
		"has no Status field":        {Status: debianPackages()},
		"line 1 is not":              {Status: "ii  bash  5.2\n"},
		"lists no installed package": {Status: "\n"},
		"architecture arm64":         {Status: strings.ReplaceAll(status("dpkg"), "amd64", "arm64")},
	} {
		if _, err := smallDebian(t).Prove(t.Context(), packages{pkg("v")}, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestUninstallableIncludesDependants(t *testing.T) {
	got, err := smallDebian(t).Uninstallable(t.Context(), packages{pkg("old; Depends: libc6 (>= 9)"), pkg("user; Depends: old"), pkg("fine; Depends: old | libc6")})
	want := map[string]string{
		"old":  "old needs libc6 (>= 9), but libc6 is at version 1",
		"user": "user needs old, which needs libc6 (>= 9), but libc6 is at version 1",
	}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
