package buildinfo

import (
	"runtime/debug"
	"testing"
)

func TestCommit(t *testing.T) {
	for _, c := range []struct{ revision, modified, want string }{
		{"c0ffee", "false", "c0ffee"},
		{"c0ffee", "true", "c0ffee-dirty"},
		{"", "true", ""}, // a repository with no commit yet
	} {
		got := commitIn([]debug.BuildSetting{{Key: "vcs.modified", Value: c.modified}, {Key: "vcs.revision", Value: c.revision}})
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
