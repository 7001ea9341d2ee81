package main

import (
	"regexp"
	"strings"
	"testing"

	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
)

func TestWrongUsageIsExitStatus2(t *testing.T) {
	for line, want := range map[string]string{
		"":                                "a command is needed",
		"bild":                            `unknown command "bild"`,
		"build":                           "expected BUNDLE",
		"build a.tgz --out o --suite=":    "--suite is empty",
		"build a --out o --allow-foreign": "--suite is required",
		"build a.tgz --suite bookworm":    "--out is required",
		"build a.tgz --out o --suite":     "needs an argument",
		"build a.tgz --sweet bookworm":    "-sweet",
		"build a --suite=b --out=o --compression lz4": "zstd or xz",
		"build a --suite=b --out=o --release new":     "--release must be a version",
		"build --exclude [ a --suite b --out o":       "not a valid glob",
	} {
		testenv.Contains(t, runRepo(t, 2, line), want, "--help")
	}
	testenv.Contains(t, runRepo(t, 0, "build a.tgz --help"), "--allow-foreign")
}

func TestFlagsMayFollowArguments(t *testing.T) {
	got := flagsFirst(commands(), strings.Fields("mofedeb build a --strict --suite s b --out=o -- --c"))
	if want := "mofedeb build --strict --suite s --out=o -- a b --c"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheSummarySaysWhatWasMovedLeftOutAndWhatToPaste(t *testing.T) {
	d, dir := newVendorDesk(t), t.TempDir()
	debtest.Write(t, dir, "Package: mlnx-ofed-all-user-only\nArchitecture: all\nVersion: 24.04-0.6.6.0\nDepends: fabric-tool, relic, unwanted")
	debtest.Write(t, dir, "Package: relic\nArchitecture: all\nDepends: python2.4", debtest.Executable("/usr/bin/relic", "x"))
	debtest.Write(t, dir, "Package: unwanted\nArchitecture: all")
	tool := debtest.Spec(t, "Package: fabric-tool\nArchitecture: all", debtest.Executable("/usr/bin/fabric-tool", "x"))
	tool.Members["postinst"] = []byte("#!/bin/sh\n")
	debtest.Save(t, dir, tool)

	args := []string{"build", dir, "--suite", "bookworm", "--out", d.repo.Dir, "--key", d.repo.KeyFile, "--exclude", "unw*", "--url", "https://apt.example.org"}
	status, summary, progress := d.run(args...)
	if status != 0 || strings.ContainsAny(progress, "\r\x1b") {
		t.Fatalf("exit status %d, and off a terminal:\n%q", status, progress)
	}
	testenv.Contains(t, progress, "warning: the bundle is unsigned", "Proving")
	testenv.Contains(t, summary, "Published 24.04-0.6.6.0 for bookworm", "Moved 1 files to /opt/mofed", "unwanted\n      excluded", "python2.4",
		"go without:\n  relic, unwanted", "mofed-fabric-tool\n      postinst", "URIs: https://apt.example.org", "apt install mofed-all-user-only")
	testenv.Contains(t, summary, "mofedeb install https://apt.example.org --fingerprint "+d.repo.Options.Keys.Fingerprints()[0]+"\n", ". /opt/mofed/env.sh", "mofed-run")
	_, lines, _ := strings.Cut(summary, "On a node:\n")
	testenv.Shellcheck(t, "#!/bin/sh\n"+lines)
	if _, choices, _ := strings.Cut(lines, "apt install mofed-archive-keyring\n)\n"); choices == "" || regexp.MustCompile(`(?m)^[^#\n]`).MatchString(choices) {
		t.Errorf("pasting the lines whole would run more than the set-up:\n%s", lines)
	}
	_, summary, _ = d.run(args...)
	testenv.Contains(t, summary, "Nothing has changed")
}
