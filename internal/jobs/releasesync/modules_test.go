package releasesync_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/internal/testkit/testenv"
)

// compiler notes what each call asks for, and answers with results. The real compile is tested in internal/testkit/kerneltest.
func (r *runner) compiler(results ...prebuilt.Result) (wantAsked func(...string)) {
	var asked []string
	r.modules = func(_ context.Context, o prebuilt.Options) ([]prebuilt.Result, error) {
		asked = append(asked, fmt.Sprintf("%s %v %v %v", o.Release, o.Flavours, o.With, o.DryRun))
		if len(results) == 0 {
			return nil, errors.New("no mirror")
		}
		return results, nil
	}
	return func(want ...string) {
		r.t.Helper()
		if !slices.Equal(asked, want) {
			r.t.Errorf("asked for %q, want %q", asked, want)
		}
		asked = nil
	}
}

func TestModulesAreForWhatNodesCanInstall(t *testing.T) {
	r := newRunner(t, "  - {release: 'mofed:24.10', suites: [bookworm]}\n  - {release: 'mofed:24.04', suites: [bookworm], modules: false}\n"+
		"modules: {flavours: [cloud-amd64, arm64-16k], with: [gpu-dkms=570.*]}\n")
	const first, second, settings = "24.10-1.1.4.0", "24.10-2.1.8.0", " [cloud-amd64] [gpu-dkms=570.*] "
	r.offer("24.04-0.7.0.0", "debian12.5", "a")
	r.offer(first, "debian12.5", "a")
	wantAsked := r.compiler(prebuilt.Result{Kernel: "6.1.0-9-cloud-amd64", Added: true})
	testenv.Contains(t, r.run(first, "24.04-0.7.0.0").Markdown(), "2 built, modules built for 1 of 1 kernels", "    6.1.0-9-cloud-amd64: built")
	wantAsked(first + settings + "false")

	r.dryRun = true
	testenv.Contains(t, r.run().Markdown(), "modules missing for 1 of 1 kernels")
	wantAsked(first + settings + "true")

	r.offer(second, "debian12.5", "a")
	r.dryRun, r.failing = false, second
	r.run()
	wantAsked(first + settings + "false")
	r.failing = ""
	r.run(second)
	wantAsked(second + settings + "false")
	r.repo.Do(func(repo *aptrepo.Repository) error { return repo.Withdraw(t.Context(), repo.Releases()[0].Build) })
	r.run()
	wantAsked(first + settings + "false")

	r.config.VendorURL += "/absent"
	r.run()
	wantAsked(first + settings + "false")
}

func TestAKernelThatFailsStopsNothing(t *testing.T) {
	r := newRunner(t, twoOf2410+"modules: true\n")
	r.offer("24.10-1.1.4.0", "debian12.5", "a")
	r.offer("24.10-2.1.8.0", "debian12.5", "a")
	wantAsked := r.compiler(prebuilt.Result{Kernel: "6.12.9-amd64", Error: "it does not compile:\n@everyone"}, prebuilt.Result{Kernel: "6.1.0-9-amd64"})
	report := r.run("24.10-1.1.4.0", "24.10-2.1.8.0")
	wantAsked("24.10-2.1.8.0 [] [] false", "24.10-1.1.4.0 [] [] false")
	const section = " (bookworm, amd64)\n\n    6.12.9-amd64: failed\n    it does not compile:\n    @everyone\n    6.1.0-9-amd64: present\n"
	if text := report.Markdown(); report.Failures() != 2 || strings.Count(text, section) != 2 {
		t.Errorf("%d failures:\n%s", report.Failures(), text)
	}
	r.compiler()
	testenv.Contains(t, r.run().Markdown(), "2 failed", "every kernel: failed\n    no mirror")
	r.compiler(prebuilt.Result{Kernel: "6.1.0-9-amd64"})
	testenv.Contains(t, r.run().Markdown(), "nothing new")
}
