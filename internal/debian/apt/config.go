package apt

import (
	"context"
	"strings"
)

// IsOff reports whether apt's configuration turns off a switch that is on by default.
func IsOff(ctx context.Context, name string) (bool, error) {
	answer, err := run(ctx, "apt-config", "shell", "SWITCH", name+"/b")
	return strings.Contains(answer, "'false'"), err
}
