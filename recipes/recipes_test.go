package recipes

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func loadText(t *testing.T, text string) (*Book, error) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "site.yaml"), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Load(dir)
}

func TestEveryKnownPackageHasARecipe(t *testing.T) {
	book, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	names, err := os.ReadFile("../testdata/vendor-packages.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(names)) {
		for _, name := range strings.Fields(strings.Split(line, "#")[0]) {
			if !named(book.For(name, "/opt/mofed", "t")) {
				t.Errorf("no recipe names %s", name)
			}
		}
	}
	if unknown := book.For("next-years-tool", "/opt/mofed", "t"); named(unknown) || unknown.Licence().Redistributable {
		t.Errorf("an unknown package has %+v", unknown)
	}
}

// named reports whether a recipe other than those that match "*" knows the package.
func named(set Set) bool {
	return slices.ContainsFunc(set, func(r Recipe) bool { return !r.general() })
}

func TestLaterRecipesAddOrOverride(t *testing.T) {
	book, err := loadText(t, `
format: 1
recipes:
  - {match: [openvswitch-*], reason: we want it, override: true, keep: ["{prefix}/{triplet}"]}
  - {match: [ucx], reason: checked, licence: {name: ours, source: counsel}}`)
	if err != nil {
		t.Fatal(err)
	}
	set := book.For("openvswitch-switch", "/p", "t")
	if _, out := set.Last(func(r Recipe) bool { return r.LeaveOut }); out || set[len(set)-1].Keep[0] != "/p/t" || !set.External("libcuda.so.1") {
		t.Errorf("override gave %+v", set)
	}
	if _, kept := book.For("ucx", "/p", "t").Last(func(r Recipe) bool { return r.ScriptsReviewed }); !kept || book.For("ucx", "/p", "t").Licence().Name != "ours" {
		t.Error("a later recipe should add to the built-in one")
	}
	if plain, _ := Load(); plain.Fingerprint() == book.Fingerprint() {
		t.Error("the fingerprint ignores a directory's recipes")
	}
}

func TestTheManualHasEveryKeyAndAWorkingExample(t *testing.T) {
	manual, err := os.ReadFile("../docs/recipes.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Recipe]()) {
		if key := field.Tag.Get("yaml"); !strings.Contains(string(manual), "| `"+key+"` |") {
			t.Errorf("docs/recipes.md lacks %s", key)
		}
	}
	book, err := loadText(t, strings.TrimPrefix(strings.Split(string(manual), "```")[1], "yaml"))
	if err != nil || !book.For("fabric-agent", "/p", "t").External("libsitemetrics.so.1") {
		t.Errorf("the example does not work: %v", err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	const head = "format: 1\nrecipes:\n- {match: [a], reason: r, "
	for text, want := range map[string]string{
		"recipes: []":                               "add format: 1",
		"format: 2\nnovelty: 1":                     "upgrade mofedeb",
		"format: 1\nrecipes: [{match: [a]}]":        "recipe 1 (a): reason is missing",
		"format: '1'":                               "line 1: expected a number without quotes",
		"format: 1\nrecipes:\n\t- {}":               "check for tabs",
		head + "exteral: [x]}":                      `line 3: unknown key "exteral"`,
		head + "kind: driver}":                      `kind "driver"`,
		head + "drop: [usr/bin/a]}":                 "must be an absolute path",
		head + "drop: ['[']}":                       "not a valid glob",
		head + "groups: ['a;b']}":                   "not a group name",
		head + "move: [{from: /a, to: /b/../c}]}":   "must be an absolute path",
		head + "add: [{path: '{root}/a'}]}":         "only {prefix} and {triplet}",
		head + "frozen: true}\n---\nformat: 1\n":    "more than one YAML document",
		head + "patch: [{file: a, from: /usr/a}]}":  "a patch needs",
		head + "licence: {redistributable: true} }": "a licence needs",
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "site.yaml") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestFilePatterns(t *testing.T) {
	for pattern, want := range map[string]bool{"lib*.so": true, "/usr/lib": true, "/usr/*/ucx": true, "/usr/li": false, "ucx": false, "/usr/lib/ucx/liba.so/x": false} {
		if MatchesFile("/usr/lib/ucx/liba.so", pattern) != want {
			t.Errorf("%s: want %v", pattern, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("format: 1\nrecipes: [{match: [a], reason: r, move: [{from: /a, to: '{prefix}/b'}]}]")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, _ := parse([]byte(text))
		for _, recipe := range (&Book{recipes: parsed}).For("a", "/opt/mofed", "t") {
			for _, move := range recipe.Move {
				if !filepath.IsAbs(move.To) || filepath.Clean(move.To) != move.To {
					t.Errorf("accepted %q", move.To)
				}
			}
		}
	})
}
