//go:build full

package pipeline_test

import (
	"strings"
	"testing"

	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testexe"
)

func TestLintianOnAllOfTheSample(t *testing.T) {
	for prefix, flags := range map[string][]string{"/opt/mofed": nil, "/usr/lib/mofed": {"--ftp-master-rejects"}} {
		t.Run(prefix, func(t *testing.T) {
			options := sampletest.Options(t)
			options.Repack.Prefix, options.RedistributableOnly = prefix, flags != nil
			options.Sources, options.Tool.Executable = true, testexe.Path(t)
			options.Tool.Manual.Man = ".TH MOFEDEB 1\n.SH NAME\nmofedeb \\- a stand-in for the manual, which the package's own test checks\n"
			for _, out := range mustBuild(t, options).LeftOut {
				if strings.Contains(out.Reason, "lintian") {
					t.Errorf("%s: %s", out.Vendor, out.Reason)
				}
			}
			if found := lintianErrors(t, options.Out, flags, "*/*/*.changes"); found != "" {
				t.Error(found)
			}
		})
	}
}
