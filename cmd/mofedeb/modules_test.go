package main

import (
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

// The compile is tested in internal/testkit/kerneltest.
func TestModulesRefusesBeforeItCompiles(t *testing.T) {
	testroot.StoreDir(t) // the command needs what test roots need
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	command := "modules " + t.TempDir() + " --suite bookworm "
	for _, c := range []struct {
		flags  string
		status int
		want   string
	}{
		{"", 1, "repository"},
		{"--kernel=", 2, "not a kernel release"},
		{"--flavour=", 2, "--flavour is empty"},
		{"--headers a.deb", 2, "--headers needs --kernel"},
		{"--kernel 6.1.0-9-amd64 --flavour amd64", 2, "not both"},
		{"--kernel amd64", 2, "not a kernel release"},
		{"--kernel 6.1.0-9-amd64 --sign-key a", 2, "go together"},
		{"--kernel 6.1.0-9-amd64 --sign-key absent.pem --sign-cert b", 1, "absent.pem"},
		{"--kernel 6.1.0-9-amd64", 1, "repository"},
	} {
		var stdout, stderr strings.Builder
		if status := run(t.Context(), strings.Fields("mofedeb "+command+c.flags), &stdout, &stderr); status != c.status || stdout.Len() > 0 {
			t.Errorf("%s: status %d, want %d; stdout %q", c.flags, status, c.status, &stdout)
		}
		testenv.Contains(t, stderr.String(), c.want)
	}
}
