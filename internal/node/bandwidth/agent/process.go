package agent

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// An outcome is how a program ended.
type outcome struct {
	program, stdout, stderr string
	err                     error
}

// run runs a program on the given CPUs. The program ends with ctx, at the limit, and even if the agent is killed.
func (a *agent) run(ctx context.Context, limit time.Duration, cpus, program string, args ...string) outcome {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("hung, and was ended after %v", limit))
	defer cancel()
	var stdout, stderr tail
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(slices.Clone(a.Env), "LC_ALL=C"), &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 2 * time.Second

	done := make(chan error, 1)
	go func() {
		// A child inherits its thread's CPUs. The thread is never unlocked, so it ends with this goroutine.
		runtime.LockOSThread()
		pin(cpus)
		done <- cmd.Run()
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case err = <-done:
		case <-time.After(cmd.WaitDelay): // a process in a wedged driver survives SIGKILL
			err = ctx.Err()
		}
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return outcome{filepath.Base(program), stdout.String(), stderr.String(), err}
}

// pin keeps this thread to those of the CPUs that it may use. If a scheduler gave it none of them, it stays where it is.
func pin(cpus string) {
	var allowed, near unix.CPUSet
	_ = unix.SchedGetaffinity(0, &allowed) // an empty set pins nothing
	for span := range strings.SplitSeq(cpus, ",") {
		from, to, isRange := strings.Cut(span, "-")
		first, err := strconv.Atoi(from)
		last, _ := strconv.Atoi(to)
		if !isRange {
			last = first
		}
		for cpu := first; err == nil && cpu <= min(last, 1<<16); cpu++ {
			if allowed.IsSet(cpu) {
				near.Set(cpu)
			}
		}
	}
	_ = unix.SchedSetaffinity(0, &near) // the kernel refuses an empty set
}

// reply says why a run failed. Every failure of perftest exits 1, so only its first complaints tell them apart.
func (o outcome) reply() Reply {
	_, exited := errors.AsType[*exec.ExitError](o.err)
	complaints := slices.DeleteFunc(lines(o.stderr), func(line string) bool { return strings.Contains(strings.ToLower(line), "warning") })
	switch {
	case o.err == nil:
		return Reply{}
	case errors.Is(o.err, context.Canceled):
		return Reply{Stopped: true}
	case exited && len(complaints) > 0:
		return Reply{Problem: fmt.Sprintf(`%s said "%s"`, o.program, clip(strings.Join(complaints[:min(2, len(complaints))], "; "), 160))}
	case exited:
		return Reply{Problem: fmt.Sprintf("%s ended with %v", o.program, o.err)}
	}
	return Reply{Problem: fmt.Sprintf("%s %v", o.program, o.err)}
}

func lines(text string) []string {
	var all []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			all = append(all, line)
		}
	}
	return all
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const kept = 64 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, p...); len(t.data) > 2*kept {
		t.data = slices.Clone(t.data[len(t.data)-kept:])
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}
