//go:build full

package pipeline_test

import (
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sample"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
)

func TestEverySuiteAndArchitecture(t *testing.T) {
	for _, architecture := range []string{"amd64", "arm64"} {
		bundle, err := sample.Make(t.Context(), sample.Options{Dir: t.TempDir(), Architecture: architecture, CacheDir: testenv.CacheDir(t)})
		repotest.Check(t, err)
		for suite, suffix := range map[string]string{"bookworm": "~deb12", "trixie": "~deb13"} {
			t.Run(suite+"/"+architecture, func(t *testing.T) {
				options := sampletest.Options(t)
				options.Bundle, options.Debian.Suite, options.Input.AllowForeign = bundle.Tarball, suite, true
				result, err := pipeline.Build(t.Context(), options)
				if err != nil && strings.Contains(err.Error(), "--no-contents") {
					t.Logf("going without the file check: %v", err)
					options.Debian.NoContents = true
					result, err = pipeline.Build(t.Context(), options)
				}
				repotest.Check(t, err)
				for _, name := range []string{"mofed-ucx", "mofed-ucx-cuda", "mofed-opensm", "mofed-libibverbs1"} {
					if !slices.ContainsFunc(result.Packages, func(p manifest.Package) bool {
						return p.Name == name && p.Architecture == architecture && strings.HasSuffix(p.Version, suffix)
					}) {
						t.Errorf("%s is missing; left out: %+v", name, result.LeftOut)
					}
				}
			})
		}
	}
}
