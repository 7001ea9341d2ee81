package main

import (
	"strings"
	"testing"

	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/repack"
)

func TestTheSummaryDoesNotAdviseAHopelessDriver(t *testing.T) {
	for kind, advised := range map[repack.ChangeKind]bool{repack.KernelRange: true, repack.Uncompilable: false} {
		var result pipeline.Result
		for _, name := range []string{"mofed-kernel-dkms", "mofed-peermem", "mofed-doca-ofed", "mofed-all-user-only"} {
			result.Packages = append(result.Packages, manifest.Package{PackagePlan: repack.PackagePlan{Name: name}})
			result.Offered = append(result.Offered, name)
		}
		result.Packages[0].Changes = []repack.Change{{Kind: kind, Detail: "it is made for Linux"}}
		var out strings.Builder
		printSummary(&out, &result, pipeline.Options{})
		for text, want := range map[string]bool{
			"install mofed-peermem": advised, "install mofed-doca-ofed": advised, "it is made for Linux": true, "install mofed-all-user-only": true,
		} {
			if strings.Contains(out.String(), text) != want {
				t.Errorf("with %s, %q should appear: %v\n%s", kind, text, want, &out)
			}
		}
	}
}
