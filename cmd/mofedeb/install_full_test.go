//go:build full

package main

import (
	"path/filepath"
	"runtime"
	"testing"

	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
)

func TestToolPackageForTheOtherArchitecture(t *testing.T) {
	other := map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]
	checkout, bundle := freshCheckout(t), t.TempDir()
	testenv.Run(t, "make", "-C", checkout, "deb")
	lintToolPackage(t, checkout, other)

	debtest.Write(t, bundle, "Package: ibdump\nArchitecture: "+other, debtest.Text("/usr/share/ibdump/notes", "none"))
	cache := t.TempDir()
	build := func(program string, flags ...string) (output string, published int) {
		out := t.TempDir()
		output = testenv.Run(t, "env", append([]string{
			"XDG_CONFIG_HOME=" + t.TempDir(), "XDG_CACHE_HOME=" + cache,
			checkout + program, "build", bundle, "--suite", "bookworm", "--no-contents", "--out", out,
		}, flags...)...)
		debs, _ := filepath.Glob(out + "/pool/mofedeb/*/*_" + other + ".deb")
		return output, len(debs)
	}
	output, alone := build("/bin/mofedeb")
	testenv.Contains(t, output, "gets no mofedeb package", "--tool")
	_, flagged := build("/bin/mofedeb", "--tool", checkout+"/dist/mofedeb-"+other)
	_, beside := build("/dist/mofedeb-" + runtime.GOARCH)
	if alone != 0 || flagged != 1 || beside != 1 {
		t.Errorf("published %d alone, %d with --tool, %d beside its sibling", alone, flagged, beside)
	}
}
