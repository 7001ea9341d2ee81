package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// lintianRejects checks debs against the ftp-master auto-reject list, and returns the
// tags of those that fail, by package name.
func lintianRejects(ctx context.Context, debs []string) (map[string][]string, error) {
	if len(debs) == 0 {
		return nil, nil
	}
	// The archive rejects a listed tag whatever its severity.
	args := []string{"--no-cfg", "--ignore-lintian-env", "--no-user-dirs", "--allow-root", "--ftp-master-rejects",
		"--fail-on", "none", "--display-level", ">=pedantic", "--color", "never", "--"}
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "lintian", append(args, debs...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("lintian could not check the packages: %w\n%s", errors.Join(ctx.Err(), err), strings.TrimSpace(stderr.String()))
	}
	rejects := map[string][]string{}
	for _, hint := range regexp.MustCompile(`(?m)^[EWIP]: (\S+): (\S+)`).FindAllStringSubmatch(string(out), -1) {
		if name, tag := hint[1], hint[2]; !slices.Contains(rejects[name], tag) {
			rejects[name] = append(rejects[name], tag)
		}
	}
	return rejects, nil
}
