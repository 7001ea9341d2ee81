//go:build full

package kerneltest

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/jobs/check"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
	"mofedeb/internal/testkit/testvm/standin"
	"mofedeb/resolver"
)

type debianKernel struct{ release, version string }

// twoKernels returns the suite's current kernel, and the one before it.
func twoKernels(t *testing.T, source debindex.Options) (earlier, current debianKernel) {
	source.Architecture = "amd64"
	suite, err := resolver.Load(t.Context(), source)
	must(t, err)
	meta, _ := suite.Candidate("linux-headers-amd64")
	shape := regexp.MustCompile(`^linux-headers-([\d.]+(-\d+|\+deb[\d+]+)-amd64)$`)
	for _, name := range suite.Names("linux-headers-") {
		headers, _ := suite.Candidate(name)
		switch match := shape.FindStringSubmatch(name); {
		case match == nil || !suite.Has("linux-image-"+match[1]):
		case headers.Version == meta.Version:
			current = debianKernel{match[1], headers.Version}
		case control.CompareVersions(headers.Version, meta.Version) < 0 && control.CompareVersions(headers.Version, earlier.version) > 0:
			earlier = debianKernel{match[1], headers.Version}
		}
	}
	if earlier.release == "" || current.release == "" {
		t.Fatalf("the mirror has the kernels %v and %v, want two", earlier, current)
	}
	return earlier, current
}

// backportedGPU returns a source, marked as backports are, whose GPU driver needs a backport of Debian's hello.
// The nodes get that one in nodesDir.
func backportedGPU(t *testing.T, suite, nodesDir string) string {
	const version = "535.309-1~bpo1"
	dir := t.TempDir()
	driver := standin.GPUDriver(t, "gpu-dkms", standin.Names{Name: "nvidia-current", Version: "535.309"})
	driver.Control.Set("Version", version)
	driver.Control.Set("Depends", "dkms, hello (>= 535)")
	debtest.Save(t, dir, driver)
	for _, dir := range []string{dir, nodesDir} {
		debtest.Write(t, dir, "Package: hello\nArchitecture: amd64\nVersion: "+version)
	}
	testenv.Run(t, "sh", "-ec", `cd "$0"; dpkg-scanpackages . >Packages
		printf '%s\n' "Codename: $1-backports" "Date: $(date -Ru)" 'NotAutomatic: yes' SHA256: \
			" $(sha256sum <Packages | cut -d' ' -f1) $(wc -c <Packages) Packages" >Release
		echo "deb [trusted=yes] file:$0 ./" >backports.list`, dir, suite)
	return dir + "/backports.list"
}

func TestAFleetThroughAKernelUpdate(t *testing.T) {
	for _, suite := range []string{"bookworm", "trixie"} {
		t.Run(suite, func(t *testing.T) { fleetThroughAKernelUpdate(t, suite) })
	}
}

func fleetThroughAKernelUpdate(t *testing.T, suite string) {
	shelf := shelveFor(t, suite)
	o := publish(t, shelf+"/24.04", suite, "")
	earlier, current := twoKernels(t, o.Debian)
	problems := func() string {
		result, err := check.Run(t.Context(), check.Options{Dir: o.Dir, Source: o.Debian, With: []string{}})
		must(t, err)
		return fmt.Sprint(result.OK, result.Releases[0].Proof.Problems)
	}
	o.Kernel = earlier.release
	build(t, o)
	testenv.Contains(t, problems(), "false [{modules ", "Linux "+current.release+", which linux-image-amd64 installs, has no modules")

	debian := shelf + "/debian"
	must(t, os.Mkdir(debian, 0o755))
	fakeKernel(t, debian, earlier.release, earlier.version)
	// What depends on Debian's metapackages tempts apt to remove ours instead.
	debtest.Write(t, debian, "Package: site\nDepends: linux-headers-amd64, linux-headers-generic, linux-image-amd64, wireguard-modules")
	n := &node{testroot.New(t, suite, "kmod", "lsof", "pciutils", "procps"), t, earlier.release}
	n.Bind(shelf, "/shelf")
	n.follow(shelf, o)
	n.install("site", "mofed-kernel-modules-amd64")
	fakeKernel(t, debian, current.release, current.version)
	n.follow(shelf, o)
	for _, upgrade := range []string{"full-upgrade", "upgrade --with-new-pkgs"} {
		n.want(n.Run("apt-get -qy "+upgrade), "kept back:\n  linux-headers-amd64 linux-image-amd64\n", " 0 newly installed, 0 to remove")
	}

	o.Kernel, o.Flavours = "", []string{"amd64"}
	results, err := prebuilt.BuildMissing(t.Context(), o)
	if err != nil || len(results) != 1 || !results[0].Added || results[0].Kernel != current.release {
		t.Fatalf("got %+v, %v", results, err)
	}
	upgraded := n.Run("apt-get -qq update; apt-get -qy upgrade --with-new-pkgs; apt-get -qy autoremove")
	if n.want(upgraded, "3 upgraded, 2 newly installed, 0 to remove and 0 not upgraded"); strings.Contains(upgraded, "WARNING: Linux") {
		t.Errorf("a kernel that came with its modules caused a warning:\n%s", upgraded)
	}
	n.module(current.release, "ib_core")
	n.module(earlier.release, "ib_core")

	// A package of the release, one of Debian's and a GPU driver join the driver, which is not compiled again.
	o.Kernel, o.With = current.release, []string{"mofed-iser-dkms", "acpi-call-dkms", "gpu-dkms"}
	o.Debian.AptSources = []string{backportedGPU(t, suite, debian)}
	n.follow(shelf, o)
	if _, shown := build(t, o); !strings.Contains(shown, "Taking mofed-kernel-dkms") || strings.Contains(shown, "Compiling mofed-kernel-dkms") {
		t.Errorf("the driver did not come from the cache:\n%s", shown)
	}
	n.Run("apt-get -qq update; apt-get -qy full-upgrade; apt-get -qy install mofed-peermem; ! command -v dkms && ! command -v gcc")
	n.want(n.Run("mofed-peermem status "+current.release), "nvidia-current-peermem is good")
	n.module(current.release, "acpi_call")
	if exported := n.crc("--show-exports", n.module(current.release, "ib_core")); exported == "" || exported != n.imported(current.release, "ib_iser") {
		t.Errorf("ib_iser does not import %q, which the cached driver exports", exported)
	}
	testenv.Contains(t, problems(), "true []")

	warned := n.install(strings.Replace(debtest.Write(t, debian, "Package: linux-image-9.9-amd64", debtest.Text("/boot/vmlinuz-9.9-amd64", "")), shelf, "/shelf", 1))
	if strings.Count(warned, "WARNING: Linux") != 1 || !strings.Contains(warned, "Linux 9.9-amd64 has no OFED modules") {
		t.Errorf("want one warning:\n%s", warned)
	}
}
