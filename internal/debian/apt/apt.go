// Package apt asks this machine's apt, which alone knows all of its configuration, APT_CONFIG included.
package apt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

const helper = "/usr/lib/apt/apt-helper"

var login = regexp.MustCompile(`://[^/\s]*@`)

// run returns a program's output. The error of a failed one holds apt's own complaints, less any password.
func run(ctx context.Context, program string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, program, args...)
	command.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "LANGUAGE=")
	output, err := command.Output()
	failure, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case !failed:
		return string(output), err
	}
	var complaints []string
	for line := range strings.Lines(string(failure.Stderr)) {
		kind, complaint, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if (kind == "E" || kind == "W") && complaint != "Download Failed" && !strings.Contains(complaint, "unsandboxed") {
			complaints = append(complaints, login.ReplaceAllString(complaint, "://"))
		}
	}
	if len(complaints) == 0 {
		return "", fmt.Errorf("%s: %w", program, err)
	}
	return "", errors.New("apt says: " + strings.Join(complaints, " "))
}
