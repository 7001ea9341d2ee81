//go:build full

package compat

import (
	"math/rand/v2"
	"testing"

	"mofedeb/internal/testkit/lineage"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
)

// The release knew nothing of a repository's history, so today's builds must see to both ways alone.
func TestANodeOfTheReleaseGoesToAnyRelease(t *testing.T) {
	const into = " --suite bookworm --out repository --key key.asc --with dkms --keep 10"
	released, today := releasedProgram(t, firstRelease), testexe.Path(t)
	random := rand.New(rand.NewPCG(lineage.Seed(t), 1))
	line := lineage.Releases(t, random)

	t.Run("one release", func(t *testing.T) {
		d, first := newDesk(t, released), random.IntN(len(line)-1) // it could not name the last
		d.run(0, "build "+line[first].Dir+into)
		node := lineage.NewNode(t, d.path("repository"))
		node.Move(line[first].Version)
		d.program = today
		for _, i := range random.Perm(len(line)) {
			if i != first {
				d.run(0, "build "+line[i].Dir+into+" --allow-removal *") // some releases of the line lack packages
				node.Move(line[i].Version)
				node.Move(line[first].Version)
			}
		}
		d.run(0, "build "+line[first].Dir+into+" --allow-removal *")
		node.Move(line[first].Version)
	})

	t.Run("a repository that it broke", func(t *testing.T) {
		d, mofed, doca := newDesk(t, released), line[1], line[2]
		d.run(0, "build "+mofed.Dir+into)
		node := lineage.NewNode(t, d.path("repository"))
		node.Move(mofed.Version)
		d.run(0, "build "+doca.Dir+into)
		d.program = today
		testenv.Contains(t, string(d.run(1, "check repository --suite bookworm --with dkms --json")), "build "+doca.Version+" again")
		d.run(0, "build "+doca.Dir+into)
		node.Move(doca.Version)
		node.Move(mofed.Version)
	})
}
