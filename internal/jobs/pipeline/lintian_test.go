package pipeline_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
)

// lintianFinds runs lintian on the pool's files that match the patterns, and returns its lines of those levels, such as EW.
func lintianFinds(t *testing.T, dir, levels string, patterns ...string) string {
	t.Helper()
	testenv.Need(t, "lintian")
	args := []string{"--no-cfg", "--allow-root", "--fail-on", "none"}
	for _, pattern := range patterns {
		files, _ := filepath.Glob(filepath.Join(dir, "pool", pattern))
		if len(files) == 0 {
			t.Fatalf("the pool has no %s", pattern)
		}
		args = append(args, files...)
	}
	out, err := exec.Command("lintian", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("lintian: %v\n%s", err, out)
	}
	return strings.Join(regexp.MustCompile(`(?m)^[`+levels+`]: .*`).FindAllString(string(out), -1), "\n")
}

// Lintian is slow, so this takes one package of each kind; the full tests take all.
func TestLintianFindsNoErrorInTheDefaultLayout(t *testing.T) {
	patterns := []string{"mofed-libibverbs1/*/*.deb", "mofed-opensm/*/*.deb", "mofed-kernel-dkms/*/*.deb", "mofed-kernel-common/*/*.deb", "mofed-peermem/*/*.deb", "mofed-all/*/*.deb", "mofed-env/*/*.deb"}
	if found := lintianFinds(t, sampletest.Repository(t), "E", patterns...); found != "" {
		t.Error(found)
	}
}

func TestTheArchiveLayoutLeavesOutAndListsWhatDebianWouldReject(t *testing.T) {
	testenv.Need(t, "lintian")
	debs, recipes := t.TempDir(), t.TempDir()
	tool := func(name string) string { return "#!/bin/sh\necho " + name + "\n" }
	debtest.Write(t, debs, "Package: open-good", debtest.Executable("/usr/bin/good-tool", tool("good")))
	debtest.Write(t, debs, "Package: open-opt", debtest.Executable("/opt/mellanox/bin/tool", tool("opt")))
	debtest.Write(t, debs, "Package: open-bytecode", debtest.Text("/usr/lib/python3/dist-packages/vendor/a.pyc", "bytecode"))
	debtest.Write(t, debs, "Package: open-addon\nDepends: open-bytecode", debtest.Executable("/usr/bin/addon-tool", tool("addon")))
	debtest.Write(t, debs, "Package: mystery", debtest.Executable("/usr/bin/mystery-tool", tool("mystery")))
	recipe := "format: 1\nrecipes:\n  - match: [open-*]\n    reason: Their licence is known.\n    licence: {name: GPL-2, source: this test, redistributable: true}\n"
	if err := os.WriteFile(filepath.Join(recipes, "open.yaml"), []byte(recipe), 0o644); err != nil {
		t.Fatal(err)
	}
	options := sampletest.Options(t)
	options.Bundle, options.RecipeDirs, options.With = debs, []string{recipes}, []string{"hello"}
	options.Repack.Prefix, options.RedistributableOnly, options.Sources = "/usr/lib/mofed", true, true

	result := mustBuild(t, options)
	var report strings.Builder
	for _, entry := range result.Licences() {
		fmt.Fprintln(&report, entry.Package, entry.Vendor, entry.Published, entry.Licence)
	}
	testenv.Contains(t, report.String(), "mofed-open-good open-good true {GPL-2 this test true}\n", " mystery false {unknown no recipe states it false}\n")
	reasons := map[string]string{}
	for _, out := range result.LeftOut {
		reasons[out.Vendor] = out.Reason
	}
	for name, want := range map[string]string{
		"open-opt": "stay in /opt", "open-bytecode": "package-installs-python-bytecode",
		"open-addon": "needs open-bytecode", "mystery": "not known to be redistributable",
	} {
		testenv.Contains(t, name+": "+reasons[name], want)
	}
	if found := lintianFinds(t, options.Out, "E", "*/*/*.changes"); found != "" {
		t.Error(found)
	}
	if again, err := pipeline.Build(t.Context(), options); err != nil || !again.Unchanged {
		t.Errorf("a second run published again (%v)", err)
	}
}
