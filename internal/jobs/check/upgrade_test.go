package check

import (
	"fmt"
	"testing"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/system"
	"mofedeb/resolver"
)

func TestWhatAnUpgradeOfDebianWouldCostANode(t *testing.T) {
	var status string
	for _, name := range []string{"mofed-ucx", "mofed-opensm", "mofed-mft", "mofed-kernel-dkms"} {
		status += "Package: " + name + "\nStatus: install ok installed\nVersion: 2+mofedeb1~deb12\n\n"
	}
	node, err := system.ParseStatus(status + "Package: mofed-archive-keyring\nStatus: install ok installed\nVersion: 1\n")
	if err != nil {
		t.Fatal(err)
	}
	proof := &resolver.Proof{Suite: "trixie"}
	auditUpgrade(node, []resolver.Package{
		{Control: control.New("Package", "mofed-ucx", "Version", "2+mofedeb1~deb13")},
		{Control: control.New("Package", "mofed-mft", "Version", "1+mofedeb1~deb13")},
		{Control: control.New("Package", "mofed-kernel-dkms", "Version", "2+mofedeb1~deb13", "Mofedeb-Uncompilable", "6.12")},
	}, proof)
	var got []string
	for _, problem := range proof.Problems {
		got = append(append(got, problem.Package), problem.Others...)
	}
	if fmt.Sprint(got) != "[mofed-opensm mofed-mft mofed-kernel-dkms]" || proof.Checks[0].Cases != 4 {
		t.Errorf("got %+v", proof)
	}
}
