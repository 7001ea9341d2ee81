//go:build bench

package trial_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/jobs/trial"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testroot"
)

// cpuTime includes that of all the commands that have ended.
func cpuTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		repotest.Check(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func BenchmarkTrial(b *testing.B) {
	testroot.StoreDir(b)
	o := sampletest.Options(b)
	o.With = []string{"openmpi-bin"}
	_, err := pipeline.Build(b.Context(), o)
	repotest.Check(b, err)
	measure := func(bundle string) (wall, cpu float64) {
		start, spent := time.Now(), cpuTime(b)
		result, err := trial.RunPublished(b.Context(), trial.Options{Debian: o.Debian}, trial.Published{Dir: o.Out, Bundle: bundle})
		repotest.Check(b, err)
		if failures := result.Failures(); bundle != "" && len(failures) > 0 {
			b.Fatalf("a failed trial may have stopped early:\n%s", trial.Text(failures))
		}
		return time.Since(start).Seconds(), (cpuTime(b) - spent).Seconds()
	}
	measure(o.Bundle) // fills the cache of roots
	alone, aloneCPU := measure("")
	compared, comparedCPU := measure(o.Bundle)
	fmt.Printf("trial of the sample  %6.1f s  %6.1f CPU-s\n", alone, aloneCPU)
	fmt.Printf("with --bundle        %6.1f s  %6.1f CPU-s  %.2f times as long\n", compared, comparedCPU, compared/alone)
}
