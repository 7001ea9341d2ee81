package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/lineage"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/resolver"
)

// rebuiltFor makes what mlnx_add_kernel_support.sh leaves.
func rebuiltFor(t *testing.T, kernel string) string {
	dir, version := t.TempDir(), "\nVersion: 24.04.OFED.24.04.0.6.6.1-1"
	rebuilt, modules := version+".kver."+kernel, "/lib/modules/"+kernel+"/updates/"
	source := func(name string) deb.File {
		return debtest.Text("/usr/src/"+name+"-24.04/dkms.conf", "PACKAGE_NAME="+name+"\nPACKAGE_VERSION=24.04\nBUILT_MODULE_NAME[0]=m\nDEST_MODULE_LOCATION[0]=/updates\n")
	}
	specs := []deb.Spec{
		debtest.Spec(t, "Package: mlnx-ofed-kernel-dkms\nDepends: mlnx-ofed-kernel-utils"+version, source("mlnx-ofed-kernel")),
		debtest.Spec(t, "Package: mlnx-ofed-kernel-utils"+version),
		debtest.Spec(t, "Package: iser-dkms\nDepends: mlnx-ofed-kernel-dkms"+version, source("iser")),
		debtest.Spec(t, "Package: knem-dkms\nDepends: dkms", source("knem")),
		debtest.Spec(t, "Package: mlnx-ofed-all\nDepends: mlnx-ofed-kernel-dkms, iser-dkms, knem-dkms\nVersion: 24.04-0.6.6.0"),
		debtest.Spec(t, "Package: mlnx-ofed-kernel-utils"+rebuilt, debtest.Text("/etc/infiniband/openib.conf", "ONBOOT=yes\n")),
		debtest.Spec(t, "Package: mlnx-ofed-kernel-modules\nDepends: mlnx-ofed-kernel-utils"+rebuilt, debtest.Text(modules+"ib_core.ko", "module"),
			debtest.Text("/usr/src/ofa_kernel/x86_64/"+kernel+"/Module.symvers", "symbols")),
		debtest.Spec(t, "Package: iser-modules\nDepends: mlnx-ofed-kernel-modules"+rebuilt, debtest.Text(modules+"ib_iser.ko", "module")),
		debtest.Spec(t, "Package: knem-modules"+rebuilt, debtest.Text(modules+"knem.ko", "module")),
		debtest.Spec(t, "Package: mlnx-ofed-all-"+kernel+"\nDepends: mlnx-ofed-kernel-utils, mlnx-ofed-kernel-modules, iser-modules, knem-modules"+version),
	}
	for _, spec := range specs {
		debtest.Save(t, dir, spec)
	}
	return dir
}

func TestARebuiltBundleBuilds(t *testing.T) {
	options := lineage.Options(t)
	options.Strict, options.Bundle = true, rebuiltFor(t, "5.15.0-91-generic")
	result, err := pipeline.Build(t.Context(), options)
	repotest.Check(t, err)
	var leftOut []string
	for _, out := range result.LeftOut {
		leftOut = append(leftOut, out.Vendor)
		testenv.Contains(t, out.Reason, "Linux 5.15.0-91-generic, which Debian bookworm does not have")
	}
	if got := fmt.Sprint(leftOut); got != "[iser-modules knem-modules mlnx-ofed-all-5.15.0-91-generic mlnx-ofed-kernel-modules]" {
		t.Errorf("left out %s", got)
	}

	options.Debian.Architecture = "amd64"
	suite, err := resolver.Load(t.Context(), options.Debian)
	repotest.Check(t, err)
	image, _ := suite.Candidate("linux-image-amd64")
	kernel := strings.TrimPrefix(strings.Fields(image.Depends)[0], "linux-image-")
	options.Bundle = rebuiltFor(t, kernel)
	result, err = pipeline.Build(t.Context(), options)
	repotest.Check(t, err)
	if len(result.LeftOut) > 0 {
		t.Fatalf("left out %v", result.LeftOut)
	}
	node := lineage.NewNode(t, options.Out)
	node.Run("apt-get update; apt-get -y install mofed-all; test -e /usr/src/iser-24.04")
	testenv.Contains(t, node.Run("apt-get -y install mofed-all-"+kernel), "install mofed-iser-modules")
	node.Run("test ! -e /usr/src/iser-24.04; test -e /lib/modules/" + kernel + "/updates/ib_iser.ko; test -e /usr/lib/modules-load.d/mofed-knem.conf")
	testenv.Contains(t, node.Run("dpkg-query -W -f '${Depends}' mofed-iser-modules"), "mofed-kernel-modules (= ")
	node.Run("apt-get -y install mofed-all; test ! -e /lib/modules/" + kernel + "/updates/ib_core.ko; test -e /usr/lib/modules-load.d/mofed-knem.conf")
}
