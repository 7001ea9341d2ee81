package testenv

import (
	"runtime"
	"syscall"
	"testing"
	"time"
)

// CPUTime returns how much of it this process spends on work. Unlike the time on the clock, it holds on a busy machine.
func CPUTime(t testing.TB, work func()) time.Duration {
	t.Helper()
	used := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			t.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	before := used()
	work()
	return used() - before
}
