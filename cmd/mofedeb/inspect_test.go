package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"mofedeb/internal/jobs/check"
	"mofedeb/internal/jobs/inspect"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
)

// explain runs a command on the indexes that all tests share, and returns its standard output.
func explain(t *testing.T, wantStatus int, args ...string) string {
	t.Helper()
	home := t.TempDir()
	repotest.Check(t, os.Symlink(testenv.CacheDir(t), filepath.Join(home, "mofedeb")))
	t.Setenv("XDG_CACHE_HOME", home)
	var stdout, stderr bytes.Buffer
	if status := run(t.Context(), append([]string{"mofedeb"}, args...), &stdout, &stderr); status != wantStatus {
		t.Fatalf("%v exits with %d, want %d:\n%s%s", args, status, wantStatus, &stdout, &stderr)
	}
	return stdout.String()
}

func TestInspectExplainsTheSample(t *testing.T) {
	debs := sampletest.Bundle(t).Debs
	testenv.Contains(t, explain(t, 0, "inspect", debs, "--suite", "bookworm"),
		"mofed-ucx (files: ", "BSD-3-Clause", "left out: Debian's udev rules",
		"ucx conflicts with libucx0, which libopenmpi3 needs, which libopenmpi-dev needs",
		"lacks its libefa.so.1",
		"libopensm and Debian's libopensm9 have libopensm.so.9 in different directories",
		"ibsim and Debian's ibsim-utils both ship /usr/bin/ibsim",
		"libibverbs1 2404mlnx51-1.2404066 outranks Debian's")

	var report inspect.Report
	repotest.Check(t, json.Unmarshal([]byte(explain(t, 0, "inspect", debs, "--suite", "bookworm", "--with", "bash,openmpi-bin", "--json")), &report))
	if !slices.Equal(report.Untouched.Removed, []string{"openmpi-bin"}) || !slices.Contains(report.Generated, "mofed-env") {
		t.Errorf("%+v", report)
	}
	explain(t, 2, "inspect", debs)
}

func TestCheckRepeatsTheProofOfTheSample(t *testing.T) {
	repository := sampletest.Repository(t)
	var result check.Result
	repotest.Check(t, json.Unmarshal([]byte(explain(t, 0, "check", repository, "--suite", "bookworm", "--json")), &result))
	if !result.OK || len(result.Releases[0].Proof.With) != 6 || result.Releases[0].Proof.Declared["mofed-ucx-cuda"].External == nil {
		t.Errorf("%+v", result.Releases[0].Proof)
	}

	status := filepath.Join(t.TempDir(), "status")
	repotest.Check(t, os.WriteFile(status, []byte("Package: ucx\nStatus: install ok installed\nArchitecture: all\nVersion: 1.17.0-1.2404066\n"), 0o644))
	testenv.Contains(t, explain(t, 1, "check", repository, "--status", status), "FAILED", "mofed-ucx conflicts with ucx", "run mofedeb migrate")
	explain(t, 1, "check", repository, "--suite", "trixie")
	explain(t, 2, "check")
}
