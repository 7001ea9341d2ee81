package prebuilt

import (
	"fmt"
	"strings"
	"testing"

	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/resolver"
)

// branches has a GPU driver in three versions, and a file system that asks for its build tools.
func branches(t *testing.T) *resolver.Suite {
	var index strings.Builder
	for _, version := range []string{"570.1-1", "580.2-1", "570.9-1"} {
		fmt.Fprintf(&index, "Package: gpu-dkms\nVersion: %[1]s\nArchitecture: all\nDepends: dkms, firmware (= %[1]s)\n\n"+
			"Package: firmware\nVersion: %[1]s\nArchitecture: all\n\n", version)
	}
	index.WriteString("Package: fs-dkms\nVersion: 2\nArchitecture: all\nDepends: autoconf, dkms, flex, libyaml-dev, libkeyutils1, " +
		"linux-image (>= 3.10) | linux-image-amd64, module-assistant, pkg-config, python3-distutils, mofed-a-dkms, vendors-a-dkms\n\n")
	suite, err := resolver.NewSuite("trixie", Architecture, index.String(), nil)
	repotest.Check(t, err)
	return suite
}

func TestWithTakesAVersion(t *testing.T) {
	for item, want := range map[string]string{"gpu-dkms": "580.2-1", "gpu-dkms=570.1-1": "570.1-1", "gpu-dkms=570.*": "570.9-1"} {
		j := newJob(t)
		j.suite = branches(t)
		pretend(t, j, kernel, item, "mofed-b-dkms=2-1")
		testenv.Contains(t, j.release.members[0].Control.String(), "gpu-dkms (= "+want+"), mofed-b-dkms;", matches+": firmware (= "+want+")")
	}
	_, _, err := pin(branches(t), []string{"gpu-dkms=570"})
	repotest.WantError(t, err, "no version 570 of gpu-dkms", "580.2-1, 570.9-1, 570.1-1")
	_, err = newJob(t).findSource("mofed-b-dkms=3", false)
	repotest.WantError(t, err, "no version 3 of mofed-b-dkms", "2-1")
	for _, bad := range []string{"a=", "=1", "a==1", "a=1*2", "a=x", "a=1)", "a a=1", "a=1 a=2"} {
		repotest.WantError(t, CheckWith(strings.Fields(bad)), `"`+strings.Fields(bad)[0]+`"`)
	}
}

func TestNodesGetNoBuildToolsWithTheModulesOfOthers(t *testing.T) {
	j := newJob(t)
	j.suite = branches(t)
	j.release.members[0].Control.Set("Conflicts", "vendors-a-dkms")
	pretend(t, j, kernel, "fs-dkms")
	if got := j.release.members[0].Control.Get("Depends"); got != "kmod, mofed-tools (>= 3-1), libkeyutils1" {
		t.Errorf("the modules depend on %s", got)
	}
}

func FuzzCheckWith(f *testing.F) {
	f.Add("a=1:2.0~b-1*")
	f.Fuzz(func(t *testing.T, item string) {
		if _, version, _ := strings.Cut(item, "="); CheckWith([]string{item}) == nil && strings.ContainsAny(version, " \n=(),|") {
			t.Errorf("%q would not stay one relation", item)
		}
	})
}
