package peermem

import (
	"errors"
	"os/exec"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

// What the scripts do is tested in internal/testkit/kerneltest.

func TestScriptsPassShellcheck(t *testing.T) {
	members := Scripts().Members()
	for _, script := range [][]byte{[]byte(Program()), members["postinst"], members["postrm"]} {
		testenv.Shellcheck(t, string(script))
	}
}

func TestWrongUsage(t *testing.T) {
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{nil, 2, "Usage:"},
		{[]string{"repair"}, 2, "Usage:"},
		{[]string{"status", "0.0-none"}, 1, "there is no kernel 0.0-none"},
	} {
		out, err := exec.Command("sh", append([]string{"-c", Program(), Name}, c.args...)...).CombinedOutput()
		if exit := new(exec.ExitError); !errors.As(err, &exit) || exit.ExitCode() != c.status {
			t.Errorf("%v: %v, want exit status %d", c.args, err, c.status)
		}
		testenv.Contains(t, string(out), c.want)
	}
}
