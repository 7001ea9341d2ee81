// Package testenv gives tests the real tools that judge them.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Unavailable skips a test that cannot run here. In CI it fails the test instead.
func Unavailable(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("cannot run in CI: %s", reason)
	}
	t.Skip(reason)
}

// Need requires programs on PATH.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Unavailable(t, program+" is not installed; `make test` installs it")
		}
	}
}

// NeedRoot requires the superuser.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Unavailable(t, "needs root")
	}
}

// CacheDir is where tests share downloads and roots between packages and runs.
// It ignores XDG_CACHE_HOME, which tests point at temporary directories.
func CacheDir(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("MOFEDEB_TEST_CACHE")
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			t.Fatal(err)
		}
		dir = filepath.Join(home, ".cache", "mofedeb-test")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	return dir
}

// Run runs a program that must succeed, and returns its output and error streams.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	Need(t, program)
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output)
}

// Shellcheck fails the test if shellcheck objects to a generated script.
func Shellcheck(t testing.TB, script string) {
	t.Helper()
	Need(t, "shellcheck")
	command := exec.Command("shellcheck", "-")
	command.Stdin = strings.NewReader(script)
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("shellcheck: %v\n%s\nin:\n%s", err, output, script)
	}
}

// Contains fails the test unless text holds each of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}
