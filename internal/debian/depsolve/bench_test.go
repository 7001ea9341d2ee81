//go:build bench

package depsolve_test

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/testkit/testenv"
)

func processTime(t testing.TB) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Both sides start from the same uncompressed index, with no cache of their own.
func BenchmarkSixPackagesAgainstDose(b *testing.B) {
	testenv.Need(b, "dose-debcheck")
	const six = "libboost-all-dev,libopenmpi-dev,libopencv-dev,python3-opencv,python3-torch,ros-desktop-full-dev"
	file := writeIndex(b, bookwormMain(b))

	dose := exec.CommandContext(b.Context(), "dose-debcheck", "--deb-native-arch=amd64", "--coinst", strings.ReplaceAll(six, ",", ":amd64,")+":amd64", file)
	if report, err := dose.CombinedOutput(); err != nil || !strings.Contains(string(report), "broken-tuples: 0") {
		b.Fatalf("dose-debcheck: %v\n%s", err, report)
	}
	theirs := dose.ProcessState.UserTime() + dose.ProcessState.SystemTime()

	runtime.GC()
	start := processTime(b)
	index, err := os.ReadFile(file)
	if err != nil {
		b.Fatal(err)
	}
	solver := depsolve.NewSolver(depsolve.NewUniverse("amd64", parse(b, string(index))))
	answer, err := solver.Install(b.Context(), depsolve.Request{Names: strings.Split(six, ",")})
	if err != nil || answer.Failure != nil {
		b.Fatal(err, answer.Failure)
	}
	ours := processTime(b) - start

	ratio := ours.Seconds() / theirs.Seconds()
	b.Logf("the six-package question: %.2f CPU s, dose-debcheck %.2f CPU s, ratio %.3f (target: at most 0.25)", ours.Seconds(), theirs.Seconds(), ratio)
	if ratio > 0.25 {
		b.Error("the target is missed")
	}
}
