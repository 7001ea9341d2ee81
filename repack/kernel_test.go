package repack_test

import (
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

// What these packages do on a node is tested in internal/testkit/kerneltest.

func planKernelPackages(t *testing.T, specs []deb.Spec, recipeDirs ...string) (map[string]repack.PackagePlan, *repack.Plan, error) {
	t.Helper()
	var debs []string
	for _, spec := range specs {
		debs = append(debs, debtest.Save(t, t.TempDir(), spec))
	}
	suite, err := resolver.NewSuite("bookworm", "amd64", standin.DebianIndex()+"Package: linux-image-6.1.0-9-amd64\nVersion: 1\nArchitecture: amd64\n", map[string][]string{})
	if err != nil {
		t.Fatal(err)
	}
	book, err := recipes.Load(recipeDirs...)
	if err != nil {
		return nil, nil, err
	}
	inventory, err := repack.Scan(t.Context(), debs, t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer inventory.Close()
	plan, err := repack.NewPlan(t.Context(), inventory, book, suite, repack.Options{})
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]repack.PackagePlan{}
	for _, pkg := range plan.Packages {
		byName[pkg.Name] = pkg.Render()
	}
	_, err = inventory.Write(t.Context(), plan.Packages, t.TempDir(), nil)
	return byName, plan, err
}

func TestKernelPackages(t *testing.T) {
	const modules = "/lib/modules/6.1.0-9-amd64/updates/"
	packages, plan, err := planKernelPackages(t, append(standin.OFED(t, "24.04"),
		debtest.Spec(t, "Package: novel-dkms", debtest.Text("/usr/src/novel-2/dkms.conf", "PACKAGE_NAME=novel\n")),
		debtest.Spec(t, "Package: broken-dkms", debtest.Text("/usr/src/broken-2/dkms.conf", "if true; then\n")),
		debtest.Spec(t, "Package: srp-modules", debtest.Text(modules+"ib_srp.ko", "module")),
		debtest.Spec(t, "Package: odd-modules", debtest.Text("/lib/modules/$(reboot)/a.ko", "module")),
		debtest.Spec(t, "Package: mlnx-ofed-kernel-modules", debtest.Text(modules+"ib_core.ko", "module"),
			debtest.Text("/usr/src/ofa_kernel/x86_64/6.1.0-9-amd64/Module.symvers", "symbols"))))
	if err != nil {
		t.Fatal(err)
	}
	driver := packages["mofed-kernel-dkms"]
	// The bundle has iSER and no NFS/RDMA, so only the one is offered.
	testenv.Contains(t, driver.Control.String(), "Recommends: mofed-peermem", "(ib_iser): install mofed-iser-dkms", "(rpcrdma): no replacement", "ConnectX-3")
	testenv.Contains(t, driver.Scripts["triggers"], "update-initramfs")
	testenv.Contains(t, packages["mofed-iser-dkms"].Control.String(), "mofed-kernel-dkms (= "+driver.Version+")")
	testenv.Contains(t, packages["mofed-peermem"].Control.String(), "Depends: mofed-kernel-dkms | mofed-kernel-modules")
	testenv.Contains(t, packages["mofed-novel-dkms"].Control.String(), "Depends: dkms, libc6-dev")
	testenv.Contains(t, packages["mofed-novel-dkms"].Scripts["postinst"], "build_for_all_kernels mofed-novel-dkms novel 2 6.10\n")
	testenv.Contains(t, packages["mofed-srp-modules"].Scripts["postinst"], "depmod -a 6.1.0-9-amd64")
	testenv.Contains(t, packages["mofed-kernel-modules"].Scripts["postinst"], "ofa_kernel_headers")
	for _, name := range []string{"mofed-kernel-dkms", "mofed-novel-dkms", "mofed-kernel-modules"} {
		testenv.Contains(t, packages[name].Control.String(), "Pre-Depends: mofed-kernel-common (>= "+packages["mofed-kernel-common"].Version+")")
	}

	// The vendor's compiled driver has the signpost's name.
	testenv.Contains(t, packages["mofed-kernel-modules"].Control.Get("Conflicts"), "mlnx-ofed-kernel-modules (>= 1)")
	testenv.Contains(t, driver.Control.Get("Depends"), "mlnx-ofed-kernel-modules (<< 1)")
	testenv.Contains(t, packages["mlnx-ofed-kernel-modules"].Control.String(), "Version: 0~")

	var leftOut string
	for _, pkg := range plan.LeftOut {
		leftOut += pkg.Vendor + ": " + pkg.Reason + "\n"
	}
	testenv.Contains(t, leftOut, "broken-dkms: not a shell script", "odd-modules: it has modules for a kernel that cannot exist")
	for _, pkg := range plan.Packages {
		for name, script := range pkg.Render().Scripts {
			if deb.IsScript(name) {
				testenv.Shellcheck(t, script)
			}
		}
	}
}

func TestNoPeermemWithoutTheDriver(t *testing.T) {
	packages, _, err := planKernelPackages(t, standin.OFED(t, "24.04")[1:2])
	if _, found := packages["mofed-peermem"]; found || err != nil {
		t.Errorf("mofed-peermem is planned: %v; error: %v", found, err)
	}
}

func TestFaultyKernelRecipes(t *testing.T) {
	for keys, want := range map[string]string{
		"patch: [{file: pre_build.sh, from: no such line, to: x}]": "no such line",
		"displaces: [{feature: x}]":                                "needs feature and modules",
		"append: [{file: x}]":                                      "needs file",
		"enable: [openibd]":                                        "not the name of a unit",
	} {
		dir := t.TempDir()
		recipe := "format: 1\nrecipes:\n  - match: [mlnx-ofed-kernel-dkms]\n    reason: x\n    " + keys + "\n"
		if err := os.WriteFile(filepath.Join(dir, "a.yaml"), []byte(recipe), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, _, err := planKernelPackages(t, standin.OFED(t, "24.04"), dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}
