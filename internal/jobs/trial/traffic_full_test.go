//go:build full

package trial_test

import (
	"testing"

	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/jobs/trial"
	"mofedeb/internal/testkit/repotest"
	samplebundle "mofedeb/internal/testkit/sample"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

func TestTrafficFlowsOnBothStacks(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "qemu-system-x86_64")
	testroot.StoreDir(t)
	bundle, err := samplebundle.Make(t.Context(), samplebundle.Options{Dir: t.TempDir(), CacheDir: testenv.CacheDir(t), Providers: []string{"rxe"}})
	repotest.Check(t, err)
	o := sampletest.Options(t)
	o.Bundle, o.With, o.Trial = bundle.Tarball, []string{}, &trial.Scope{Traffic: true}
	result, err := pipeline.Build(t.Context(), o)
	repotest.Check(t, err)
	t.Log("\n" + trial.Text(result.Trial.Checks))
	want(t, result.Trial.Checks, append(vendorsOwn(), "ok opt-in",
		"ok traffic|for Debian's ib_write_bw|for Debian's Open MPI,|for the vendor's ib_write_bw|for the vendor's ibv_rc_pingpong|under env-libs.sh")...)
}

func TestAReleaseThatStopsTrafficFails(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "qemu-system-x86_64")
	r := newRelease(t, "1")
	// The package does its harm only where Debian has the file, so the other checks miss it.
	r.add(sample{name: "harmful", postinst: "rm -f /etc/libibverbs.d/rxe.driver"})
	o := options(t)
	o.Traffic = true
	want(t, r.try(o), "fail traffic|Debian's ib_write_bw exits", "fail traffic|Debian's Open MPI exits", "info traffic|The vendor's programs were not tried")
}
