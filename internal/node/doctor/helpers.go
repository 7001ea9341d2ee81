package doctor

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"syscall"
	"time"
)

const helperTimeLimit = 5 * time.Second

// A runner runs a helper program and returns all it printed, even if it failed.
type runner func(ctx context.Context, program string, args ...string) (string, error)

// runNothing is the runner for --root. This machine's programs would describe the
// wrong system, and the tree's programs cannot be trusted.
func runNothing(_ context.Context, program string, _ ...string) (string, error) {
	return "", fmt.Errorf("%s is not run under --root", path.Base(program))
}

type helpers struct {
	env   []string
	limit time.Duration
}

func (h helpers) run(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, h.limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(slices.Clone(h.env), "LC_ALL=C")
	// Use a separate process group, so that a wrapper script's children are killed with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second

	type result struct {
		output []byte
		err    error
	}
	done := make(chan result, 1)
	go func() {
		output, err := cmd.CombinedOutput()
		done <- result{output, err}
	}()
	select {
	case r := <-done:
		if r.err == nil {
			return string(r.output), nil
		} else if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return string(r.output), fmt.Errorf("%s: %w", program, r.err)
		}
	case <-time.After(h.limit + 2*cmd.WaitDelay):
		// A process stuck in a wedged driver survives even SIGKILL.
	}
	return "", fmt.Errorf("%s did not answer within %s", program, h.limit)
}
