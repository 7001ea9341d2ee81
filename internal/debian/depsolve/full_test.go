//go:build full

package depsolve_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/testkit/testenv"
)

// seededSets returns sets of names. Every second one is built around a real
// conflict, from packages up to three dependencies away from its two sides.
func seededSets(packages []*depsolve.Package, count int) [][]string {
	random := rand.New(rand.NewPCG(7, 8))
	universe := depsolve.NewUniverse("amd64", packages)
	var oppositions []depsolve.Opposition
	users := map[*depsolve.Package][]*depsolve.Package{}
	for _, p := range packages {
		oppositions = append(oppositions, universe.Opposed(p)...)
		for _, needed := range universe.Candidates(p.Needs()) {
			users[needed] = append(users[needed], p)
		}
	}
	above := func(p *depsolve.Package) string {
		for steps := random.IntN(4); steps > 0 && len(users[p]) > 0; steps-- {
			p = users[p][random.IntN(len(users[p]))]
		}
		return p.Name
	}
	sets := make([][]string, count)
	for i := range sets {
		for range 2 + random.IntN(7) {
			sets[i] = append(sets[i], packages[random.IntN(len(packages))].Name)
		}
		if i%2 == 1 {
			o := oppositions[random.IntN(len(oppositions))]
			sets[i][0], sets[i][1] = above(o.From), above(o.To)
		}
	}
	return sets
}

func TestAgreesWithDoseOnBookworm(t *testing.T) {
	index := bookwormMain(t)
	var sets strings.Builder
	for i, set := range seededSets(parse(t, index), 1000) {
		fmt.Fprintf(&sets, "\nPackage: seeded-set-%d\nVersion: 1\nArchitecture: amd64\nDepends: %s\n", i, strings.Join(set, ", "))
	}
	packages, broken := compareWithDose(t, index+sets.String())
	real := slices.IndexFunc(broken, func(p *depsolve.Package) bool { return strings.HasPrefix(p.Name, "seeded-set-") })
	t.Logf("%d of %d packages and %d of 1000 sets are uninstallable", real, len(packages)-1000, len(broken)-real)
	if real < 0 || len(broken)-real < 100 {
		t.Error("too few sets conflict")
	}
}

// Nearly all of a release is installable, so its packages alone would not catch a solver that always says yes.
func TestAgreesWithDoseOnBookwormWithHoles(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	paragraphs := slices.DeleteFunc(strings.Split(bookwormMain(t), "\n\n"), func(paragraph string) bool {
		return random.IntN(100) == 0 && strings.Contains(paragraph, "Priority: optional") && !strings.Contains(paragraph, "Section: libs")
	})
	packages, broken := compareWithDose(t, strings.Join(paragraphs, "\n\n"))
	t.Logf("%d of %d packages are uninstallable", len(broken), len(packages))
	if len(broken) < 1000 || len(broken) > len(packages)/2 {
		t.Error("too one-sided to tell")
	}
}

// simulatedApt returns a function that asks apt to install on an empty system that has only index.
func simulatedApt(t *testing.T, index string) func(arguments []string) error {
	testenv.Need(t, "apt-get")
	dir := filepath.Dir(writeIndex(t, index))
	for name, text := range map[string]string{
		"status": "", "sources.list": "deb [trusted=yes] file:" + dir + " ./\n",
		"apt.conf": fmt.Sprintf(`Dir::Etc "%[1]s"; Dir::State "%[1]s"; Dir::State::status "%[1]s/status"; Dir::Cache "%[1]s";
			APT::Architecture "amd64"; APT::Install-Recommends "false"; APT::Sandbox::User "root";`, dir),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	run := func(arguments ...string) error {
		apt := exec.CommandContext(t.Context(), "apt-get", arguments...)
		apt.Env = append(os.Environ(), "APT_CONFIG="+filepath.Join(dir, "apt.conf"))
		if output, err := apt.CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		return nil
	}
	if err := run("update"); err != nil {
		t.Fatal(err)
	}
	return func(arguments []string) error { return run(append([]string{"--simulate", "install"}, arguments...)...) }
}

func TestAgreesWithAptOnASample(t *testing.T) {
	index := bookwormMain(t)
	install := simulatedApt(t, index)
	packages := depsolve.Newest(parse(t, index))
	solver := depsolve.NewSolver(depsolve.NewUniverse("amd64", packages))
	var essential []string
	for _, p := range packages {
		if p.Essential == "yes" {
			essential = append(essential, p.Name)
		}
	}
	verdicts := map[string]int{}
	for _, set := range seededSets(packages, 60) {
		answer, err := solver.Install(t.Context(), depsolve.Request{Names: set})
		if err != nil {
			t.Fatal(err)
		}
		switch refusal := install(slices.Concat(set, essential)); {
		case refusal == nil && answer.Failure == nil:
			verdicts["both install"]++
		case refusal != nil && answer.Failure != nil:
			verdicts["both refuse"]++
		case refusal == nil:
			t.Errorf("apt installs %v, but: %s", set, answer.Failure)
		default:
			// apt does not backtrack, so it misses solutions. It must then accept ours.
			var solution []string
			for _, p := range answer.Packages {
				solution = append(solution, p.Name+"="+p.Version)
			}
			if err := install(solution); err != nil {
				t.Errorf("apt refuses our solution for %v: %v", set, err)
			}
			verdicts["apt misses a solution, and accepts ours"]++
		}
	}
	t.Log(verdicts)
	if verdicts["both install"] < 10 || verdicts["both refuse"] < 10 {
		t.Error("too one-sided to tell")
	}
}
