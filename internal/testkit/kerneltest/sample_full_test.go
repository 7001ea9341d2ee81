//go:build full

package kerneltest

import (
	"testing"

	"mofedeb/internal/jobs/check"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/internal/testkit/sampletest"
)

// The sample is what `make demo` builds, and so the first repository that anyone tries this on.
func TestModulesForTheSample(t *testing.T) {
	sample := sampletest.Options(t)
	sample.With = []string{}
	_, err := pipeline.Build(t.Context(), sample)
	must(t, err)
	o := prebuilt.Options{Dir: sample.Out, Repository: sample.Repository, Debian: sample.Debian, Flavours: []string{prebuilt.Architecture}}
	o.Debian.CacheDir = emptyCache(t)
	results, err := prebuilt.BuildMissing(t.Context(), o)
	if err != nil || len(results) != 1 || !results[0].Added || results[0].Metapackage == "" {
		t.Fatalf("got %+v, %v", results, err)
	}
	proved, err := check.Run(t.Context(), check.Options{Dir: o.Dir, Source: o.Debian, With: []string{}})
	must(t, err)
	must(t, proved.Releases[0].Proof.Err())
}
