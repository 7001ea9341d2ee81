package pipeline_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/progress"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sampletest"
)

func mustBuild(t *testing.T, options pipeline.Options) *pipeline.Result {
	t.Helper()
	result, err := pipeline.Build(t.Context(), options)
	repotest.Check(t, err)
	return result
}

func treeOf(t *testing.T, dir string) map[string]string {
	return (&repotest.Repo{T: t, Dir: dir}).Tree()
}

func recipeDir(t *testing.T, recipe string) []string {
	dir := t.TempDir()
	repotest.Check(t, os.WriteFile(filepath.Join(dir, "site.yaml"), []byte("format: 1\nrecipes: ["+recipe+"]"), 0o644))
	return []string{dir}
}

// tinyBundle is a directory with one package, which has a script and a file of Debian's ibsim-utils.
func tinyBundle(t *testing.T, content string) string {
	dir := t.TempDir()
	spec := debtest.Spec(t, "Package: novel\nArchitecture: all", debtest.Executable("/usr/bin/ibsim", content))
	spec.Members["postinst"] = []byte("#!/bin/sh\n")
	debtest.Save(t, dir, spec)
	debtest.Write(t, dir, "Package: mlnx-ofed-all\nVersion: 24.10-1.1.4.0\nArchitecture: all\nDepends: novel")
	return dir
}

func TestTheSameInputGivesTheSameBytes(t *testing.T) {
	t.Parallel()
	options := sampletest.Options(t)
	options.Repository.Time, options.Repository.URL = repotest.Epoch().Add(time.Hour), "https://apt.example.org/mofed"
	first := options.Out
	result := mustBuild(t, options)
	options.Out = filepath.Join(t.TempDir(), "elsewhere")
	mustBuild(t, options)
	want := treeOf(t, first)
	if got := treeOf(t, options.Out); !maps.Equal(got, want) {
		t.Errorf("two builds differ:\n%v\n%v", got, want)
	}

	i := slices.IndexFunc(result.Packages, func(p manifest.Package) bool { return p.Name == "mofed-ucx-cuda" })
	if i < 0 || result.Packages[i].Version != "1.17.0-1.2404066+mofedeb1~deb12" || !slices.Contains(result.Packages[i].External, "libcuda.so.1") {
		t.Error("ucx-cuda should survive, with CUDA as an external library")
	}
	if result.Input.Signed || len(result.Input.Packages["ucx"]) != 64 || result.Patchelf == "" || !result.Debian.Contents {
		t.Errorf("the manifest has %+v, patchelf %q", result.Input, result.Patchelf)
	}

	var steps strings.Builder
	options.Progress = progress.New(&steps)
	if again := mustBuild(t, options); !again.Unchanged || len(again.Packages) != len(result.Packages) || strings.Contains(steps.String(), "Scanning") {
		t.Errorf("a rerun did work:\n%s", &steps)
	}
	if !maps.Equal(treeOf(t, options.Out), want) {
		t.Error("a rerun changed the repository")
	}
}

func TestOnlyOtherBytesGetANewRevision(t *testing.T) {
	t.Parallel()
	options := sampletest.Options(t)
	options.Bundle = tinyBundle(t, "one")
	mustBuild(t, options)
	options.RecipeDirs = recipeDir(t, "{match: [another], reason: r, frozen: true}")
	if result := mustBuild(t, options); !result.Unchanged || result.Revision != "1" {
		t.Errorf("a recipe for another package gave revision %s", result.Revision)
	}
	options.Bundle = tinyBundle(t, "two")
	if result := mustBuild(t, options); result.Unchanged || !strings.HasSuffix(result.Packages[0].Version, "+mofedeb2~deb12") {
		t.Errorf("other bytes gave %s", result.Packages[0].Version)
	}
}

func TestUnnamedReleasesAreOrderedByArrival(t *testing.T) {
	t.Parallel()
	options := sampletest.Options(t)
	build := func(version string) *pipeline.Result {
		options.Bundle = t.TempDir()
		debtest.Write(t, options.Bundle, "Package: novel\nArchitecture: all\nVersion: "+version, debtest.Executable("/usr/bin/novel", "x"))
		return mustBuild(t, options)
	}
	for _, version := range []string{"1", "2", "3", "4"} {
		if result := build(version); result.Revision != version || !strings.HasPrefix(result.Release, "0."+version+"-") {
			t.Errorf("directory %s became %s, revision %s", version, result.Release, result.Revision)
		}
	}
	if result := build("2"); !result.Unchanged {
		t.Errorf("an earlier directory was published again, as %s", result.Release)
	}
	options.Release = "24.10-1"
	if result := build("2"); result.Release != "24.10-1" || treeOf(t, options.Out)["dists/bookworm-24.10/InRelease"] == "" {
		t.Errorf("with a release named, it became %s", result.Release)
	}
}

func TestARefusedBuildPublishesNothing(t *testing.T) {
	t.Parallel()
	options := sampletest.Options(t)
	options.Bundle = tinyBundle(t, "one")
	clash, strict, nothing := options, options, options
	clash.RecipeDirs = recipeDir(t, "{match: [novel], reason: r, frozen: true}")
	strict.Strict = true
	nothing.RecipeDirs = recipeDir(t, "{match: [novel], reason: unwanted, leave-out: true}")
	refuse := func() {
		_, err := pipeline.Build(t.Context(), clash)
		repotest.WantError(t, err, "cannot publish: mofed-novel and Debian's ibsim-utils both ship /usr/bin/ibsim")
		_, err = pipeline.Build(t.Context(), strict)
		repotest.WantError(t, err, "--strict", "the postinst of novel")
		_, err = pipeline.Build(t.Context(), nothing)
		repotest.WantError(t, err, "no package of the bundle is left", "unwanted")
	}
	refuse()
	if _, err := os.Stat(options.Out); err == nil {
		t.Error("a refused build left a directory")
	}
	mustBuild(t, options)
	before := treeOf(t, options.Out)
	refuse()
	if !maps.Equal(treeOf(t, options.Out), before) {
		t.Error("a refused build changed the repository")
	}
}
