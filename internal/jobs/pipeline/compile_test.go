package pipeline_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/jobs/sourcebuild"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/sourcetest"
	"mofedeb/internal/testkit/testroot"
)

// subscribe makes the repository in dir known to a root's apt, with its source packages.
func subscribe(root *testroot.Root, dir string) {
	root.Bind(dir, "/repository")
	root.Run(`
for type in deb deb-src; do
	echo "$type [signed-by=/repository/mofedeb-archive-keyring.gpg] file:/repository bookworm non-free"
done >/etc/apt/sources.list.d/mofedeb.list
apt-get -qq update --no-list-cleanup -o Dir::Etc::SourceList=/etc/apt/sources.list.d/mofedeb.list -o Dir::Etc::SourceParts=/nonexistent`)
}

func TestASourceBundleWithABinaryBundleInstallsBesideDebian(t *testing.T) {
	root := testroot.New(t, "bookworm")
	binaries := t.TempDir()
	debtest.Write(t, binaries, "Package: probe\nVersion: 9", debtest.Executable("/usr/bin/probe", "#!/bin/sh\necho the binary bundle\n"))
	debtest.Write(t, binaries, "Package: closed\nDepends: probe (>= 9)", debtest.Executable("/usr/bin/closed-tool", "#!/bin/sh\necho closed\n"))
	options := sampletest.Options(t)
	options.Bundle, _ = sourcetest.Write(t, t.TempDir())
	options.Companion, options.With = binaries, []string{"libibumad-dev"}
	options.Compile = sourcebuild.Options{BuildDepends: []string{"probe:hello"}, Rebuild: true}

	_, err := pipeline.Build(t.Context(), options)
	repotest.WantError(t, err, "nothing is published", "broken: failed", "build.log", "addon: blocked", "without python3-probe", "--exclude")
	if left, _ := filepath.Glob(options.Out); len(left) > 0 {
		t.Error("a partial release was published")
	}
	options.Compile.Rebuild, options.Input.Exclude = false, []string{"broken", "addon", "python3-probe"}
	result := mustBuild(t, options)
	if record := fmt.Sprint(result.Input.Sources); result.Release != sourcetest.Version || !strings.Contains(record, "umad: built") || strings.Contains(record, "build.log") {
		t.Errorf("the manifest has release %s and sources %s", result.Release, record)
	}
	subscribe(root, options.Out)
	if got := root.Run("apt-get -qq install mofed-closed libibumad3 >/dev/null 2>&1; /opt/mofed/bin/probe; closed-tool"); got != "the sample library\nclosed\n" {
		t.Errorf("got %q", got)
	}

	options.Compile, options.Input.Exclude = sourcebuild.Options{}, nil // they are remembered
	if again := mustBuild(t, options); !again.Unchanged || !strings.HasPrefix(fmt.Sprint(again.Compiled), "[umad: cached probe: cached") {
		t.Errorf("a second run: unchanged %v, %s", again.Unchanged, again.Compiled)
	}
}

func TestBundlesThatDoNotBelongTogether(t *testing.T) {
	sources, _ := sourcetest.Write(t, t.TempDir())
	for want, change := range map[string]func(*pipeline.Options){
		"give two bundles of one release":             func(o *pipeline.Options) { o.Companion = sources },
		"not one source bundle and one binary bundle": func(o *pipeline.Options) { o.Bundle, o.Companion = sources, sources },
		"are for a source bundle":                     func(o *pipeline.Options) { o.Compile.Only = []string{"ucx"} },
		"add the source bundle":                       func(o *pipeline.Options) { o.Compile.CUDA = true },
		"--exclude leaves nothing":                    func(o *pipeline.Options) { o.Bundle, o.Input.Exclude = sources, []string{"*"} },
	} {
		options := sampletest.Options(t)
		change(&options)
		if _, err := pipeline.Build(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if left, _ := filepath.Glob(options.Out); len(left) > 0 {
			t.Errorf("%q left a repository", want)
		}
	}
}
