package dkms

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

// makeIn writes a source tree with its mofed-make, and returns a function that runs that there.
func makeIn(t *testing.T, tree map[string]string, fixes ...Fix) (dir string, run func(args ...string) (string, error)) {
	dir, m := t.TempDir(), Module{"a", "1"}
	for _, file := range makeFiles(m, fixes) {
		tree[strings.TrimPrefix(file.Path, m.Dir())] = string(file.Data)
	}
	for name, text := range tree {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	return dir, func(args ...string) (string, error) {
		command := exec.Command("sh", append([]string{"mofed-make"}, args...)...)
		command.Dir = dir
		out, err := command.CombinedOutput()
		return string(out), err
	}
}

func contents(t *testing.T, dir, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestFirstError(t *testing.T) {
	const quoted = "  100 |   meta = get(pool);\n      |          ^~~\n"
	for log, want := range map[string]string{
		"sh: lsb_release: not found\n CC error.o\na.c:1:2: warning: x [-Werror=x]\n/var/lib/dkms/m/1/build/a.c:100:9: error: too few\n" + quoted +
			"b.c:1:1: error: later\nmake: *** [a.o] Error 1\n": "    a.c:100:9: error: too few\n      100 |   meta = get(pool);\n          |          ^~~",
		"a.c:1:1: fatal error: a.h: No such file\ncompilation terminated.\n":                               "    a.c:1:1: fatal error: a.h: No such file",
		"make: *** x\nERROR: modpost: \"f\" [a.ko] undefined!\n":                                           `    ERROR: modpost: "f" [a.ko] undefined!`,
		"configure: error: no \x1b[2Jcompiler\x00\r\nconftest.c: error: x\n":                               "    configure: error: no [2Jcompiler",
		"./configure: line 3: bc: command not found\nmake: *** x\n":                                        "    ./configure: line 3: bc: command not found",
		"make[1]: *** No rule to make target 'a.o'.  Stop.":                                                "    make[1]: *** No rule to make target 'a.o'.  Stop.",
		"checking... configure: error: in `/compat':\nconfigure: error: cannot run C compiled programs.\n": "    configure: error: cannot run C compiled programs.",
		"Error: CONFIG_A requires kernel version 9\nmake: *** x\n":                                         "    Error: CONFIG_A requires kernel version 9",
		"no known\nwords\n": "    no known\n    words",
	} {
		_, run := makeIn(t, map[string]string{"make.log": log})
		out, err := run("explain", "0")
		if got := FirstError(log + "\n" + out + "\nmore"); got != want || err == nil {
			t.Errorf("%q gave %q (%v), want %q", log, got, err, want)
		}
	}
}

func TestAnyTextIsReplacedLiterally(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "'", `"`, `\`, `\E`, "$1", "$(b)", "`", "/", ".*", "&", "@x", "\n", "\t", "é", " "}
	text := func() (s string) {
		for range 1 + random.IntN(5) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	tree, want := map[string]string{}, map[string]string{}
	var fixes []Fix
	for i := range 40 {
		fix := Fix{File: fmt.Sprint("-d/a ", i), From: text(), To: text()}
		tree[fix.File] = text() + fix.From + text() + fix.From
		fixes, want[fix.File] = append(fixes, fix), strings.ReplaceAll(tree[fix.File], fix.From, fix.To)
	}
	dir, run := makeIn(t, tree, fixes...)
	if out, err := run("fix", "/headers"); err != nil {
		t.Fatal(out, err)
	}
	for _, fix := range fixes {
		if got := contents(t, dir, fix.File); got != want[fix.File] {
			t.Errorf("%+v gave %q, want %q", fix, got, want[fix.File])
		}
	}
}

func oneLineDiff(old, file, from, to string) string {
	return "--- " + old + "\t2026-01-01\n+++ " + file + "\n@@ -1 +1 @@\n-" + from + "\n+" + to + "\n"
}

func TestFixesAndTheVendorsBackports(t *testing.T) {
	testenv.Need(t, "patch")
	diff := func(file, from, to string, optional bool) Fix {
		d, err := ReadDiff(oneLineDiff("a/"+file, "b/"+file, from, to), func(name string) bool { return name == file })
		if err != nil {
			t.Fatal(err)
		}
		return Fix{File: "my.diff", Diff: d, Optional: optional}
	}
	for _, c := range []struct {
		fix             Fix
		source, failure string
	}{
		{Fix{File: "a.c", From: "ported", To: "mended"}, "mended\n", ""},
		{Fix{File: "a.c", From: "shipped", To: "x", Optional: true}, "ported\n", ""},
		{Fix{File: "a.c", From: "shipped", To: "x"}, "ported\n", "error: a.c lacks the text"},
		{diff("a.c", "ported", "mended", false), "mended\n", ""},
		{diff("a.c", "older", "ported", false), "ported\n", ""},
		{diff("a.c", "other", "x", true), "ported\n", ""},
		{diff("a.c", "other", "x", false), "ported\n", "error: the diff 1-my.diff of a recipe does not apply"},
		{diff("backports/1", "ported", "better", false), "better\n", ""},
	} {
		dir, run := makeIn(t, map[string]string{
			"a.c": "shipped\n", "backports/1": "ported\n", "ofed_scripts/ofed_patch.sh": "#!/bin/sh\ncp backports/1 a.c; touch backports_applied\n",
		}, c.fix)
		out, err := run("fix", "/headers")
		if got := contents(t, dir, "a.c"); got != c.source || (err != nil) != (c.failure != "") || !strings.Contains(out, c.failure) {
			t.Errorf("%+v left %q: %v\n%s", c.fix, got, err, out)
		}
	}
}

func inTree(file string) bool { return file == "core/a.c" || file == "a.c" }

func TestReadDiff(t *testing.T) {
	git := oneLineDiff("a/core/a.c", "b/core/a.c", "x", "y")
	for text, strip := range map[string]int{
		"Subject: mend\n---\n" + git:                             1,
		"--- /dev/null\n+++ b/new.c\n@@ -0,0 +1 @@\n+x\n" + git:  1,
		oneLineDiff("a.c.orig", "a.c", "x", "y"):                 0,
		oneLineDiff("core/a.c.orig", "core/a.c", "x", "y"):       0,
		oneLineDiff("/tmp/a", "/usr/src/m-1/core/a.c", "x", "y"): 4,
	} {
		if diff, err := ReadDiff(text, inTree); err != nil || diff.strip != strip {
			t.Errorf("%q: got %+v, %v; want -p%d", text, diff, err, strip)
		}
	}
	saved := "\ufeff" + strings.TrimSuffix(strings.ReplaceAll(git, "\n", "\r\n"), "\r\n")
	if diff, err := ReadDiff(saved, inTree); err != nil || diff.text != git {
		t.Errorf("as Windows saves it: %+v, %v", diff, err)
	}
	if _, err := ReadDiff(git+oneLineDiff("a/b.c", "b/b.c", "x", "y"), inTree); !errors.Is(err, ErrOtherSource) || !strings.Contains(err.Error(), "b.c") {
		t.Errorf("for another tree: %v", err)
	}
	if _, err := ReadDiff("1c1\n< x\n---\n> y\n", inTree); err == nil || errors.Is(err, ErrOtherSource) {
		t.Errorf("not unified: %v", err)
	}
}

func FuzzReadDiff(f *testing.F) {
	f.Add(oneLineDiff("a/core/a.c", "b/core/a.c", "x", "y"))
	f.Fuzz(func(t *testing.T, text string) {
		if diff, err := ReadDiff(text, inTree); err == nil && slices.ContainsFunc(diff.files, func(file string) bool { return !inTree(file) }) {
			t.Errorf("%q names %q", text, diff.files)
		}
	})
}
