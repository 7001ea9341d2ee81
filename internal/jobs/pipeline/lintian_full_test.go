//go:build full

package pipeline_test

import (
	"regexp"
	"strings"
	"testing"

	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testexe"
)

func TestLintianOnAllOfTheSample(t *testing.T) {
	// The archive's layout may have no warning either, except those that the vendor's own files earn.
	vendors := regexp.MustCompile(`(?m)^W: \S+ (no-manual-page|systemd-service-file-refers-to-unusual-wantedby-target) .*$`)
	for prefix, levels := range map[string]string{"/opt/mofed": "E", "/usr/lib/mofed": "EW"} {
		t.Run(prefix, func(t *testing.T) {
			options := sampletest.Options(t)
			options.Repack.Prefix, options.RedistributableOnly = prefix, levels == "EW"
			options.Sources, options.Tool.Executable = true, testexe.Path(t)
			options.Tool.Manual.Man = ".TH MOFEDEB 1\n.SH NAME\nmofedeb \\- a stand-in for the manual, which the package's own test checks\n"
			for _, out := range mustBuild(t, options).LeftOut {
				if strings.Contains(out.Reason, "lintian") {
					t.Errorf("%s: %s", out.Vendor, out.Reason)
				}
			}
			if found := vendors.ReplaceAllString(lintianFinds(t, options.Out, levels, "*/*/*.changes"), ""); strings.TrimSpace(found) != "" {
				t.Error(found)
			}
		})
	}
}
