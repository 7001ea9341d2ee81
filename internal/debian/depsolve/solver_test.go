package depsolve

import (
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/debian/control"
)

// universe reads one package a line: "name version; Field: value; ...".
func universe(t *testing.T, lines string) *Universe {
	t.Helper()
	var text strings.Builder
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		head, fields, _ := strings.Cut(strings.TrimSpace(line), "; ")
		name, version, _ := strings.Cut(head, " ")
		text.WriteString("Package: " + name + "\nVersion: " + version + "\n" + strings.ReplaceAll(fields, "; ", "\n") + "\n\n")
	}
	packages, err := Parse(text.String())
	if err != nil {
		t.Fatal(err)
	}
	return NewUniverse("amd64", packages)
}

func TestInstall(t *testing.T) {
	for _, test := range []struct{ name, packages, ask, want string }{
		{"first alternative", "a 1; Depends: b | c\nb 1\nc 1", "a", "a=1 b=1"},
		{"newest version", "a 1; Depends: b\nb 1\nb 1:0.1\nb 2", "a", "a=1 b=1:0.1"},
		{"older version", "a 1; Depends: b (<< 2~)\nb 1\nb 2~rc1", "a", "a=1 b=1"},
		{"real before virtual", "c 1; Provides: b\na 1; Depends: b\nb 1", "a", "a=1 b=1"},
		{"backtracking", "a 1; Depends: b | c, d | e\nb 1; Conflicts: x\nc 1\nd 1; Depends: x\ne 1; Depends: x\nx 1", "a", "a=1 c=1 d=1 x=1"},
		{"cycle", "a 1; Depends: b\nb 1; Pre-Depends: a", "a", "a=1 b=1"},
		{"versioned Provides", "a 1; Depends: v (>= 2)\nb 9; Provides: v (= 1)\nc 1; Provides: v (= 2)", "a", "a=1 c=1"},
		{"conflict with what it provides", "a 1; Provides: v; Conflicts: v", "a", "a=1"},
		{"versioned conflict, plain Provides", "a 1; Conflicts: v (<< 9)\nb 1; Provides: v", "a b", "a=1 b=1"},
		{"any", "a 1; Depends: p:any, q:amd64\np 1; Multi-Arch: allowed\nq 1", "a", "a=1 p=1 q=1"},
		{"conflict on another architecture", "a 1; Conflicts: b:i386\nb 1", "a b", "a=1 b=1"},
		{"Recommends are optional", "a 1; Recommends: gone", "a", "a=1"},
		{"Essential comes along", "a 1\ne 1; Essential: yes", "a", "a=1 e=1"},

		{"missing", "a 1; Depends: b\nb 1; Pre-Depends: gone | lost", "a", "a needs b, which needs gone | lost, which no package provides"},
		{"too old", "a 1; Depends: b (>= 2)\nb 1", "a", "a needs b (>= 2), but b is at version 1"},
		{"plain Provides", "a 1; Depends: v (>= 1)\nb 2; Provides: v", "a", "a needs v (>= 1), but b provides it in no fitting form"},
		{"any, not allowed", "a 1; Depends: p:any\np 1", "a", "a needs p:any, but p is not Multi-Arch: allowed"},
		{"other architecture", "a 1; Architecture: arm64", "a", "a is built for arm64, not amd64"},
		{"unknown", "a 1", "b", "b is asked for, which no package provides"},
		{
			"chain", "ucx 1; Conflicts: libucx0\nlibucx0 1\nlibopenmpi3 1; Depends: libucx0\nlibopenmpi-dev 1; Depends: libopenmpi3",
			"ucx libopenmpi-dev", "ucx conflicts with libucx0, which libopenmpi3 needs, which libopenmpi-dev needs",
		},
		{"breaks a provider", "a 1; Depends: b\nb 1; Breaks: v\nc 1; Provides: v", "a c", "a needs b, which breaks c (as a provider of v)"},
		{"breaks Essential", "a 1; Breaks: e\ne 1; Essential: yes", "a", "a breaks e, which is Essential"},
		{
			"every alternative fails", "a 1; Depends: b | c\nb 1; Depends: gone\nc 1; Conflicts: a", "a",
			"a needs b, which needs gone, which no package provides; and a needs c, which conflicts with a",
		},
		{
			"two versions", "a 1; Depends: l (= 1)\nb 1; Depends: l (= 2)\nl 1\nl 2", "a b",
			"a needs l, which in version 1 cannot be installed beside its version 2, which b needs",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			answer, err := NewSolver(universe(t, test.packages)).Install(t.Context(), Request{Names: strings.Fields(test.ask)})
			if err != nil {
				t.Fatal(err)
			}
			var words []string
			for _, p := range answer.Packages {
				words = append(words, p.Name+"="+p.Version)
			}
			slices.Sort(words)
			got := strings.Join(words, " ")
			if answer.Failure != nil {
				got = answer.Failure.String()
			}
			if got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestImpliesHoldsForEveryAlternative(t *testing.T) {
	u := universe(t, "a 1; Depends: b | c\nb 1; Depends: both, one\nc 1; Depends: both\nboth 1\none 1\ne 1; Essential: yes")
	solver := NewSolver(u)
	for relation, want := range map[string]bool{"both": true, "one": false, "one | c": true, "e": false} {
		if got, err := solver.Implies(t.Context(), u.Named("a")[0], u.Candidates(relation)); got != want || err != nil {
			t.Errorf("a implies %s: %v, %v", relation, got, err)
		}
	}
}

func TestParseReadsFilesAsPeopleSaveThem(t *testing.T) {
	want := Package{Name: "a", Version: "1", Depends: "b, c"}
	for _, text := range []string{
		"Package: a\nVersion: 1\nDepends: b, c",
		"\ufeffpackage:a\r\nVERSION: 1 \r\nDepends: b,\r\n\tc\r\n\r\n",
		"\n\n# note\nPackage: a\nDescription: x\n Depends: no\n .\nVersion: 1\nDepends:\n b,\n c\n \n",
	} {
		if got, err := Parse(text); err != nil || len(got) != 1 || *got[0] != want {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
		if fields, err := control.ParseOne([]byte(text)); err != nil || *FromControl(fields) != want {
			t.Errorf("as a paragraph, %q gives %+v, %v", text, FromControl(fields), err)
		}
	}
	for text, want := range map[string]string{
		"Package: a\nVersion: 1\nPackage: b\n": "line 3 repeats",
		"Version: 1\n":                         "no Package field",
		"Package: a\nii  bash  5.2\n":          "line 2 is not",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func FuzzParseAndSolve(f *testing.F) {
	f.Add("Package: a\nVersion: 1\nDepends: b:any (>= 1) | c,\nConflicts: a, v\n\nPackage: c\nVersion: 1:2-3\nProvides: v (= 1)\nEssential: yes\n")
	f.Fuzz(func(t *testing.T, text string) {
		packages, err := Parse(text)
		if err != nil {
			return
		}
		solver := NewSolver(NewUniverse("amd64", packages))
		for _, p := range packages {
			answer, _ := solver.Install(t.Context(), Request{Packages: []*Package{p}})
			if answer.Failure == nil && !slices.Contains(answer.Packages, p) || answer.Failure != nil && answer.Failure.String() == "" {
				t.Fatalf("%s has neither an installation nor a reason", p.Name)
			}
		}
	})
}
