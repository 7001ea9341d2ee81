package depsolve_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/testkit/testenv"
)

func writeIndex(t testing.TB, index string) string {
	name := filepath.Join(t.TempDir(), "Packages")
	if err := os.WriteFile(name, []byte(index), 0o644); err != nil {
		t.Fatal(err)
	}
	return name
}

func parse(t testing.TB, index string) []*depsolve.Package {
	packages, err := depsolve.Parse(index)
	if err != nil {
		t.Fatal(err)
	}
	return packages
}

// brokenByDose returns "name version" for each package that dose-debcheck cannot install.
func brokenByDose(t *testing.T, index string) map[string]bool {
	testenv.Need(t, "dose-debcheck")
	report, err := exec.CommandContext(t.Context(), "dose-debcheck", "--failures", "--deb-native-arch=amd64", writeIndex(t, index)).Output()
	if !strings.Contains(string(report), "total-packages:") {
		t.Fatalf("dose-debcheck: %v\n%s", err, report)
	}
	broken := map[string]bool{}
	var name string
	for line := range strings.Lines(string(report)) {
		switch field, value, _ := strings.Cut(strings.TrimSpace(line), ": "); field {
		case "package":
			name = value
		case "version":
			broken[name+" "+value] = true
		}
	}
	return broken
}

// compareWithDose fails on each verdict that differs, and returns the uninstallable packages.
func compareWithDose(t *testing.T, index string) (packages, broken []*depsolve.Package) {
	packages = parse(t, index)
	want := brokenByDose(t, index)
	solver := depsolve.NewSolver(depsolve.NewUniverse("amd64", packages))
	for _, p := range packages {
		answer, err := solver.Install(t.Context(), depsolve.Request{Packages: []*depsolve.Package{p}})
		if err != nil {
			t.Fatal(err)
		}
		if answer.Failure != nil {
			broken = append(broken, p)
		}
		if (answer.Failure != nil) != want[p.Name+" "+p.Version] {
			t.Errorf("dose disagrees on %s %s (%s): %v", p.Name, p.Version, p.Needs(), answer.Failure)
		} else if answer.Failure != nil && len(answer.Failure.Chains) == 0 {
			t.Errorf("%s fails for no reason", p.Name)
		}
	}
	return packages, broken
}

// tangle writes a small archive that uses every kind of relation far more than Debian does.
func tangle(random *rand.Rand, prefix string) string {
	const size = 12
	choice := func() string {
		name := fmt.Sprintf("%sp%d", prefix, random.IntN(size))
		if random.IntN(4) == 0 {
			name = fmt.Sprintf("%sv%d", prefix, random.IntN(2))
		}
		if random.IntN(3) == 0 {
			name += fmt.Sprintf(" (%s %d)", []string{"<<", "<=", "=", ">=", ">>"}[random.IntN(5)], 1+random.IntN(2))
		}
		return name
	}
	var index strings.Builder
	for i := range size {
		for version := range 1 + random.IntN(2) {
			fmt.Fprintf(&index, "Package: %sp%d\nVersion: %d\nArchitecture: amd64\n", prefix, i, version+1)
			for _, field := range []string{
				"Depends: " + choice() + " | " + choice() + ", " + choice() + " | " + choice(), "Pre-Depends: " + choice(), "Conflicts: " + choice(), "Breaks: " + choice(),
				fmt.Sprintf("Provides: %sv%d%s", prefix, random.IntN(2), []string{"", " (= 1)", " (= 2)"}[random.IntN(3)]),
			} {
				if random.IntN(5) < 2 {
					index.WriteString(field + "\n")
				}
			}
			index.WriteString("\n")
		}
	}
	return index.String()
}

func TestAgreesWithDoseOnTangledArchives(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var index strings.Builder
	for i := range 200 {
		index.WriteString(tangle(random, fmt.Sprintf("t%d", i)))
	}
	packages, broken := compareWithDose(t, index.String())
	t.Logf("%d packages, %d uninstallable", len(packages), len(broken))
	if len(broken) < len(packages)/10 || len(broken) > len(packages)*9/10 {
		t.Error("too one-sided to tell")
	}
}
