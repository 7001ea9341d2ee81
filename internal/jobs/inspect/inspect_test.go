package inspect_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/jobs/inspect"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

func options(t *testing.T, bundle string) inspect.Options {
	return inspect.Options{Bundle: bundle, Debian: debindex.Options{Suite: "bookworm", CacheDir: testenv.CacheDir(t)}}
}

func TestTheReportSaysWhatBecomesOfEachPackage(t *testing.T) {
	dir := t.TempDir()
	debtest.Write(t, dir, "Package: mlnx-ofed-all\nVersion: 24.04-0.6.6.0\nDepends: fabric-tool")
	debtest.Write(t, dir, "Package: fabric-tool\nConflicts: libucx0",
		debtest.Executable("/usr/bin/fabric-tool", "#!/bin/sh\ncat /usr/share/fabric-tool/table\n"),
		debtest.Text("/usr/share/fabric-tool/table", "1\n"), debtest.Text("/opt/mellanox/fabric-tool/notes", "stays\n"))
	debtest.Write(t, dir, "Package: a-needy-tool\nDepends: no-such-package", debtest.Text("/usr/share/needy/table", "1\n"))
	o := options(t, dir)
	o.With = []string{"bash", "openmpi-bin"}
	report, err := inspect.Run(t.Context(), o)
	repotest.Check(t, err)

	if report.Suite != "bookworm" || report.Architecture != "amd64" || report.Signer != "" || len(report.Packages) != 3 {
		t.Fatalf("%+v", report)
	}
	if needy := report.Packages[0]; needy.Name != "a-needy-tool" || needy.Becomes != "" || !strings.Contains(needy.LeftOut, "no-such-package") {
		t.Errorf("what cannot be installed is reported as %+v", needy)
	}
	if tool := report.Packages[1]; tool.Becomes != "mofed-fabric-tool" || tool.Version != "1.0-1" || tool.Moved != 2 || tool.Edited != 1 {
		t.Errorf("two files move and one is edited, but the report says %+v", tool)
	}
	if !slices.Contains(report.Generated, "mofed-env") || !slices.Equal(report.Untouched.Removed, []string{"openmpi-bin"}) {
		t.Errorf("a build adds %v, and the untouched bundle removes %v", report.Generated, report.Untouched.Removed)
	}
	if left, _ := os.ReadDir(dir); len(left) != 3 {
		t.Errorf("the bundle's directory now holds %v", left)
	}
}

func TestAFaultyRecipeIsNamed(t *testing.T) {
	o := options(t, t.TempDir())
	o.RecipeDirs = []string{t.TempDir()}
	repotest.Check(t, os.WriteFile(filepath.Join(o.RecipeDirs[0], "site.yaml"), []byte("format: [\n"), 0o644))
	_, err := inspect.Run(t.Context(), o)
	repotest.WantError(t, err, "site.yaml")
}
