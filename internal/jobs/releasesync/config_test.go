package releasesync

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

const minimal = "format: 1\nout: repo\nfollow:\n  - release: doca:3.2\n    suites: [trixie]\n"

func TestDefaultsAndRelativePaths(t *testing.T) {
	file := bundletest.File(t, "fleet.yaml", []byte("\ufeff"+strings.ReplaceAll(minimal+"keys: [k.asc, /k.asc]\n", "\n", "\r\n")))
	config, err := ReadConfig(file)
	repotest.Check(t, err)
	dir := filepath.Dir(file)
	if f := config.Follow[0]; config.Out != dir+"/repo" || config.Lock != dir+"/fleet.lock" || config.Keys[0] != dir+"/k.asc" || config.Keys[1] != "/k.asc" ||
		f.Newest != 1 || f.Architectures[0] != "amd64" {
		t.Errorf("got %+v", config)
	}
}

func TestEntriesInheritSourcesAndModules(t *testing.T) {
	file := bundletest.File(t, "fleet.yaml", []byte(`
format: 1
out: repo
apt-sources: [a.list]
modules: {sign-key: key, sign-cert: /cert}
follow:
  - {release: "doca:3.1", suites: [trixie]}
  - {release: "doca:3.2", suites: [trixie], apt-sources: [b.list, a.list], modules: false}
  - {release: "doca:3.3", suites: [trixie], modules: true}
`))
	t.Chdir(filepath.Dir(filepath.Dir(file)))
	dir := filepath.Base(filepath.Dir(file))
	for _, name := range []string{dir + "/a.list", dir + "/b.list"} {
		_, err := ReadConfig(dir + "/fleet.yaml")
		repotest.WantError(t, err, "cannot use the apt source", name)
		repotest.Check(t, os.WriteFile(name, []byte("deb file:/extra ./\n"), 0o644))
	}
	config, err := ReadConfig(dir + "/fleet.yaml")
	repotest.Check(t, err)
	for i, want := range []string{"[DIR/a.list] true DIR/key /cert", "[DIR/a.list DIR/b.list] false  ", "[DIR/a.list] true  "} {
		f := config.Follow[i]
		if got := fmt.Sprintf("%v %v %s %s", f.AptSources, f.Modules.wanted(), f.Modules.SignKey, f.Modules.SignCertificate); got != strings.ReplaceAll(want, "DIR", dir) {
			t.Errorf("entry %d has %q, want %q", i+1, got, want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	replace := func(old, with string) string { return strings.Replace(minimal, old, with, 1) }
	for text, want := range map[string]string{
		"":                                     "add format: 1",
		"format: 2\nnovelty: 1\n":              "upgrade mofedeb",
		minimal + "maintainer: |\n  A <a@b>\n": "not one line",
		minimal + "pubish: []\n":               `line 6: unknown key "pubish"`,
		minimal + "out: other\n":               "already defined",
		minimal + "---\n" + minimal:            "more than one YAML document",
		minimal + "    newest: all\n":          "line 6: expected a number",
		minimal + "    architectures: [x86]\n": "use amd64 or arm64",
		minimal + "modules:\n":                 "line 6: modules has no value",
		minimal + "    modules:\n":             "line 6: modules has no value",
		minimal + "modules: [amd64]\n":         "line 6: expected another kind of value",
		minimal + "modules: {kernel: 6.1}\n":   `line 6: unknown key "kernel"`,
		minimal + "modules: {sign-key: a}\n":   "sign-key and sign-cert go together",
		replace("[trixie]", "trixie"):          "line 5: expected a list",
		replace("trixie", "stable"):            "use a code name",
		replace("doca:3.2", "3.2"):             "not a release name",
		replace("out: repo\n", ""):             "out is missing",
	} {
		_, err := parseConfig([]byte(text))
		repotest.WantError(t, err, want)
	}
}

func FuzzParseConfig(f *testing.F) {
	f.Add([]byte(minimal))
	f.Add([]byte(minimal + "    modules: true\nmodules: {flavours: [amd64]}\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if config, err := parseConfig(data); err == nil && (config.Out == "" || config.Follow[0].name.Version == "") {
			t.Errorf("accepted %+v", config)
		}
	})
}

// example returns the block of docs/ci.md whose first line is a comment that names file.
func example(t *testing.T, file string) []byte {
	page, err := os.ReadFile("../../../docs/ci.md")
	repotest.Check(t, err)
	match := regexp.MustCompile("(?s)```\\w+\n(# [^\n]*" + regexp.QuoteMeta(file) + "\n.*?)```").FindSubmatch(page)
	if match == nil {
		t.Fatalf("docs/ci.md has no %s", file)
	}
	return match[1]
}

func TestTheDocumentedExamplesAreValid(t *testing.T) {
	_, err := parseConfig(example(t, "mofedeb.yaml"))
	repotest.Check(t, err)
	_, err = parseConfig(append([]byte(minimal), example(t, "mofedeb.yaml, further")...))
	repotest.Check(t, err)

	testenv.Need(t, "actionlint", "shellcheck", "systemd-analyze")
	testenv.Run(t, "actionlint", bundletest.File(t, "sync.yml", example(t, "workflows/sync.yml")))

	dir := t.TempDir()
	for _, unit := range []string{"mofedeb-sync.service", "mofedeb-sync.timer"} {
		text := strings.ReplaceAll(string(example(t, unit)), "/usr/local/bin/mofedeb", "/bin/true")
		repotest.Check(t, os.WriteFile(filepath.Join(dir, unit), []byte(text), 0o644))
	}
	if complaints := testenv.Run(t, "systemd-analyze", "verify", dir+"/mofedeb-sync.service", dir+"/mofedeb-sync.timer"); strings.Contains(complaints, "mofedeb-sync") {
		t.Error(complaints)
	}
}
