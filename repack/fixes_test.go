package repack_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testvm/standin"
	"mofedeb/recipes"
	"mofedeb/repack"
	"mofedeb/resolver"
)

// planWith plans for a Debian whose kernel, or two kernels, linux names, with one more recipe for the driver.
func planWith(t *testing.T, specs []deb.Spec, linux, recipe string, options repack.Options) (map[string]repack.PackagePlan, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"site.yaml":  "format: 1\nrecipes:\n  - {match: [mlnx-ofed-kernel-dkms], reason: a test, " + recipe + "}\n",
		"other.diff": "--- a/other.c\n+++ b/other.c\n@@ -1 +1 @@\n-a\n+b\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	book, err := recipes.Load(dir)
	if err != nil {
		return nil, err
	}
	index := standin.DebianIndex()
	linux, later, _ := strings.Cut(linux, " ")
	for _, name := range []string{"linux-headers-amd64", "passwd", "ibverbs-providers"} {
		index += "Package: " + name + "\nArchitecture: amd64\nVersion: " + linux + "\n\n"
	}
	if later != "" {
		index += "Package: linux-headers-6.12-amd64\nArchitecture: amd64\nVersion: " + later + "\n\n"
	}
	suite, err := resolver.NewSuite("trixie", "amd64", index, map[string][]string{})
	if err != nil {
		t.Fatal(err)
	}
	var debs []string
	for _, spec := range specs {
		debs = append(debs, debtest.Save(t, dir, spec))
	}
	inventory, err := repack.Scan(t.Context(), debs, t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer inventory.Close()
	plan, err := repack.NewPlan(t.Context(), inventory, book, suite, options)
	if err != nil {
		return nil, err
	}
	if len(plan.LeftOut) > 0 {
		t.Fatalf("left out: %+v", plan.LeftOut)
	}
	byName := map[string]repack.PackagePlan{}
	for _, pkg := range plan.Packages {
		byName[pkg.Name] = pkg.Render()
	}
	return byName, nil
}

func TestBadFixesAreRefusedBeforeANodeSeesThem(t *testing.T) {
	for recipe, want := range map[string]string{
		"fix: [{file: gone.c, from: a, to: b}]":            "gone.c does not fit: the source has no file gone.c",
		"fix: [{diff: other.diff}]":                        "the source has no file a/other.c",
		"fix: [{diff: site.yaml, optional: true}]":         "not a unified diff",
		"fix: [{diff: gone.diff}]":                         "gone.diff is not a file",
		"fix: [{diff: ../other.diff}]":                     "relative path",
		"fix: [{file: /etc/passwd, from: a}]":              "relative path",
		"fix: [{diff: other.diff, file: core.c, from: a}]": "either diff, or else",
		"fix: [{when: 'int a;'}]":                          "either diff, or else",
		"kernel-limits: [{before: '24.10'}]":               "needs before and linux-from",
		"build: {env: [lower case]}":                       "not NAME=VALUE",
		"build: {depends: [--force]}":                      "does not start with a package's name",
		"selects: ['[']":                                   "not a valid glob",
	} {
		if _, err := planWith(t, standin.OFED(t, "24.10"), "6.12.1-1", recipe, repack.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", recipe, err, want)
		}
	}
	packages, err := planWith(t, standin.OFED(t, "24.10"), "6.12.1-1", "fix: [{diff: other.diff, optional: true}]", repack.Options{})
	testenv.Contains(t, fmt.Sprint(packages["mofed-kernel-dkms"].Changes, err), "skipped-patch other.diff")
}

func TestABuildSaysWhichKernelsItsDriverFits(t *testing.T) {
	for _, c := range []struct{ release, stated, linux, recipe, want string }{
		{"4.9", "", "6.1.176-1", "", "uncompilable Linux 5.10"},
		{"5.0", "", "6.1.176-1", "", "uncompilable Linux 5.10"},
		{"5.4", "", "6.1.176-1", "", "uncompilable Linux 5.16"},
		{"5.7", "", "6.1.176-1", "", "uncompilable Linux 5.19"},
		{"5.8", "", "6.1.176-1", "", "kernel-range Linux 6.2"},
		{"5.8", "6.1", "6.1.176-1", "", "uncompilable Linux 6.1 "},
		{"23.10", "", "6.1.176-1", "", "kernel-range Linux 6.7"},
		{"24.04", "", "6.1.176-1 6.12.95-1~bpo12+1", "", "kernel-range Linux 6.10 it is made for kernels before Linux 6.10, so on trixie it fits Linux 6.1, and does not fit Linux 6.12"},
		{"24.04", "", "6.12.117-1", "", "uncompilable Linux 6.10"},
		{"24.07", "", "6.12.117-1", "", "uncompilable Linux 6.11"},
		{"24.10", "", "6.12.117-1", "", "kernel-range Linux 6.13"},
		{"24.10", "", "6.13.1-1", "", "uncompilable Linux 6.13"},
		{"25.10", "", "7.2.12-1", "", "uncompilable Linux 6.18"},
		{"2607.0.100", "", "7.2.12-1", "", "kernel-range Linux 7.3"},
		{"2607.0.100", "", "7.3.8-1", "", "uncompilable Linux 7.3"},
		{"2701.0.1", "7.8", "7.9.1-1", "", "uncompilable Linux 7.8"},
		{"2701.0.1", "", "7.9.1-1", "", ""},
		{"24.04", "6.10", "6.12.117-1", "kernel-limits: []", ""},
	} {
		specs := standin.OFED(t, c.release)
		if c.stated != "" {
			specs[0].Files = append(specs[0].Files, debtest.Executable("/usr/src/mlnx-ofed-kernel-"+c.release+"/ofed_scripts/configure",
				"#!/bin/bash\nSWITCH_NON_SUPPORTED_KVERSION_AND_ABOVE=\""+c.stated+"\"\n"))
		}
		packages, err := planWith(t, specs, c.linux, c.recipe, repack.Options{})
		driver := packages["mofed-kernel-dkms"]
		changes, marked := fmt.Sprint(driver.Changes), driver.Control.Get("Mofedeb-Uncompilable") != ""
		if err != nil || !strings.Contains(changes, c.want) || strings.Contains(changes, "made for") != (c.want != "") || marked != strings.HasPrefix(c.want, "uncompilable") {
			t.Errorf("%+v: marked %v, %s, %v", c, marked, changes, err)
		}
	}
}

func TestACompiledReleaseHasMetapackagesAndSharedSources(t *testing.T) {
	specs := standin.OFED(t, "24.10")
	for _, name := range []string{"ucx", "ucx-cuda", "libibverbs1", "libibverbs1-dbg", "novel"} {
		specs = append(specs, debtest.Spec(t, "Package: "+name+"\nArchitecture: all", debtest.Text("/usr/share/"+name+"/a", "a")))
	}
	specs = append(specs, debtest.Spec(t, "Package: mlnx-nvme-dkms\nArchitecture: all", debtest.Text("/usr/src/mlnx-nvme-1/dkms.conf", "")),
		debtest.Spec(t, "Package: mlnx-ofed-basic\nArchitecture: all\nDepends: novel"))
	sources := map[string]string{"mlnx-ofed-kernel-dkms": "mlnx-ofed-kernel", "mlnx-ofed-kernel-utils": "mlnx-ofed-kernel"}
	packages, err := planWith(t, specs, "6.12.1-1", "", repack.Options{Release: "24.10-1", Sources: sources})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"mofed-all":             "iser-dkms kernel-dkms kernel-utils libibverbs1 novel ucx",
		"mofed-all-user-only":   "libibverbs1 novel ucx",
		"mofed-hpc-user-only":   "libibverbs1 ucx",
		"mofed-basic-user-only": "libibverbs1",
		"mofed-kernel-only":     "iser-dkms kernel-dkms kernel-utils",
		"mofed-basic":           "novel", // the binary bundle's own
	} {
		var members []string
		for _, member := range strings.Fields("iser-dkms kernel-dkms kernel-utils libibverbs1 libibverbs1-dbg mlnx-nvme-dkms novel ucx ucx-cuda") {
			if strings.Contains(packages[name].Control.String(), "mofed-"+member+" (= ") {
				members = append(members, member)
			}
		}
		if got := strings.Join(members, " "); got != want {
			t.Errorf("%s selects %q, want %q", name, got, want)
		}
	}
	testenv.Contains(t, packages["mofed-all"].Control.String(), "Provides: mlnx-ofed-all")
	for name, source := range map[string]string{"mofed-kernel-dkms": "mofed-kernel", "mofed-kernel-utils": "mofed-kernel", "mofed-ucx": "mofed-ucx"} {
		testenv.Contains(t, packages[name].Control.String(), "Source: "+source+" (")
	}
	if packages, _ = planWith(t, specs, "6.12.1-1", "", repack.Options{}); packages["mofed-all"].Name != "" {
		t.Error("a binary bundle got a metapackage of ours")
	}
}
