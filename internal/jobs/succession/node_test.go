package succession_test

import (
	"math/rand/v2"
	"testing"

	"mofedeb/internal/testkit/lineage"
)

// The line is built in an order of the seed's, and a node follows the repository as it grows.
func TestANodeGoesFromAnyReleaseToAnyOther(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(lineage.Seed(t), 0))
	line, options := lineage.Releases(t, random), lineage.Options(t)
	var node *lineage.Node
	for _, i := range random.Perm(len(line)) {
		if result := lineage.Build(t, options, line[i].Dir); result.Release != line[i].Version {
			t.Fatalf("%s was published as %s", line[i].Version, result.Release)
		}
		if node == nil {
			node = lineage.NewNode(t, options.Out)
		}
		node.Wander(random, 2)
	}
}
