package pipeline_test

import (
	"path/filepath"
	"testing"

	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
)

// A source package records the prefix, so the second build would write other bytes, as another mofedeb would.
func TestTheKeyringKeepsItsPublishedSource(t *testing.T) {
	options := sampletest.Options(t)
	options.Bundle, options.Sources, options.With = t.TempDir(), true, []string{"hello"}
	debtest.Write(t, options.Bundle, "Package: tool", debtest.Text("/usr/share/tool/table", "rows"))
	mustBuild(t, options)
	options.Repack.Prefix = "/opt/other"
	mustBuild(t, options)
	testenv.Contains(t, testenv.Run(t, "cat", filepath.Join(options.Out, "dists/bookworm/non-free/source/Sources")),
		"Package: mofed-archive-keyring\n", "mofed-tool_1.0.orig.tar.gz", "mofed-tool_1.0-1+mofedeb2~deb12.dsc")
}
