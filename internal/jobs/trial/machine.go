package trial

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"mofedeb/aptrepo"
)

// A machine watches the host. A failure of the host says nothing of the release, so it ends the trial with no result.
type machine struct {
	ctx  context.Context
	stop context.CancelCauseFunc
	// oomKills is the kernel's count at the start.
	oomKills string
}

// distress matches the C library's words for a lack of resources, and what shells, gcc, dpkg and apt say of a child that was killed.
var distress = regexp.MustCompile(`(?m)^.*(No space left on device|Disk quota exceeded|Input/output error|Cannot allocate memory|[Oo]ut of memory|memory exhausted|` +
	`Too many open files in system|[Cc]annot fork|fork.*Resource temporarily unavailable|` +
	`(Killed|Terminated) signal|signal \((Killed|Terminated)\)|(Killed|Terminated)\r?$|received signal (9|15)\b|(exit status|Error) (137|143)\b).*$`)

// quotedSource matches a line of C below a message of gcc.
var quotedSource = regexp.MustCompile(`^ *\d+ \|`)

var oomCount = regexp.MustCompile(`(?m)^oom_kill \d+`)

func oomKills() string {
	counters, _ := os.ReadFile("/proc/vmstat")
	return string(oomCount.Find(counters))
}

// watchMachine returns a machine whose context ends at the host's first failure. Call stop when the trial is over.
func watchMachine(ctx context.Context, dirs ...string) *machine {
	m := &machine{oomKills: oomKills()}
	m.ctx, m.stop = context.WithCancelCause(ctx)
	go func() {
		for m.ctx.Err() == nil {
			for _, dir := range dirs {
				var space syscall.Statfs_t
				if syscall.Statfs(dir, &space) == nil && isFull(space, os.Geteuid() == 0) {
					m.fail("the disk that holds %s is full", dir)
				}
			}
			time.Sleep(100 * time.Millisecond)
		}
	}()
	return m
}

// isFull leaves a margin, because a program that fails to write soon frees what it wrote. Some file systems report no totals.
func isFull(space syscall.Statfs_t, privileged bool) bool {
	free := space.Bavail
	if privileged {
		free = space.Bfree
	}
	return space.Blocks > 0 && free*uint64(space.Bsize) < 16<<20 || space.Files > 0 && space.Ffree < 100
}

type machineError struct{ cause string }

func (e *machineError) Error() string {
	return "this machine has failed, so the trial has no result: " + e.cause + "\nGive it more disk space or memory, or find what killed the process, and run the trial again"
}

func (m *machine) fail(format string, args ...any) {
	m.stop(&machineError{fmt.Sprintf(format, args...)})
}

// hear reads the output of something that failed.
func (m *machine) hear(output string) {
	for _, line := range distress.FindAllString(output, -1) {
		if !quotedSource.MatchString(line) {
			m.fail("%s", strings.TrimSpace(line))
		}
	}
}

// examine looks at how a script failed. Only an exit status of its own choosing can be the release's doing.
func (m *machine) examine(output string, err error) {
	m.hear(output)
	exit, exited := errors.AsType[*exec.ExitError](err)
	if !exited || slices.Contains([]int{-1, 128 + int(syscall.SIGKILL), 128 + int(syscall.SIGTERM)}, exit.ExitCode()) {
		m.fail("a command ended with %v", err)
	}
}

// verdict returns a trial's result, unless the host may have caused it.
func (m *machine) verdict(result *aptrepo.Trial, err error) (*aptrepo.Trial, error) {
	if err == nil {
		for _, failure := range result.Failures() {
			m.hear(failure.Finding)
			if oomKills() != m.oomKills {
				m.fail("it ran out of memory, and the kernel killed a process")
			}
		}
	}
	// An interrupt, too, makes commands fail.
	if cause := context.Cause(m.ctx); cause != nil {
		return nil, cause
	}
	return result, err
}
