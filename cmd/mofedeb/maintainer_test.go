package main

import (
	"regexp"
	"strings"
	"testing"

	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
)

func TestMaintainerCommands(t *testing.T) {
	dir, empty := sampletest.Repository(t), t.TempDir()
	build := "build bundle --suite bookworm --out " + empty
	for _, tc := range []struct {
		line   string
		status int
		want   []string
	}{
		{"licences " + dir, 0, []string{"\nmofed-ucx yes BSD-3-Clause the vendor's", "\nmofed-opensm no ", "\nmofed-archive-keyring yes", "\nrdma-core (left out) yes"}},
		{"licenses --json " + dir + " 24.04", 0, []string{`"vendor": "opensm"`, `"redistributable": false`}},
		{"licences", 2, []string{"expected DIR"}},
		{"rebuild " + empty + " --out " + empty, 1, []string{"apt-get source"}},
		{build + " --build-env noopt", 2, []string{"NAME=VALUE"}},
		{build + " --only [", 2, []string{"not a valid glob"}},
		{build + " second third", 2, []string{"got 3 arguments"}},
	} {
		var out strings.Builder
		if status := run(t.Context(), strings.Fields("mofedeb "+tc.line), &out, &out); status != tc.status {
			t.Errorf("%s: status %d, want %d\n%s", tc.line, status, tc.status, &out)
		}
		testenv.Contains(t, regexp.MustCompile(" +").ReplaceAllString(out.String(), " "), tc.want...)
	}
}
