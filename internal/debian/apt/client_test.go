package apt

import (
	"fmt"
	"testing"
)

const simulation = `Reading package lists...
The following NEW packages will be installed:
  Inst new
Remv gone [1.0] [user:amd64 ]
Purg configured
Remv back [1:2-1]
Inst new (2.0 Debian:12.5/stable [amd64]) []
Inst up:i386 [1.0] (1.1 Debian:12.5/stable, Debian-Security:12/stable-security [i386])
Inst back (1:2-2 mofedeb:bookworm [all])
Conf new (2.0 Debian:12.5/stable [amd64])
Conf unpacked (3 mofedeb:bookworm [all])
`

func TestASimulationGivesOneChangeForEachPackage(t *testing.T) {
	if got, want := fmt.Sprint(parseSimulation(simulation)), "[{gone 1.0 } {configured  } {back 1:2-1 1:2-2} {new  2.0} {up:i386 1.0 1.1} {unpacked 3 3}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzSimulation(f *testing.F) {
	f.Add(simulation)
	f.Fuzz(func(t *testing.T, output string) {
		seen := map[string]bool{"": true}
		for _, change := range parseSimulation(output) {
			if seen[change.Package] {
				t.Fatalf("%q is empty, or comes twice", change.Package)
			}
			seen[change.Package] = true
		}
	})
}
