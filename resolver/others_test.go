package resolver_test

import (
	"fmt"
	"testing"

	"mofedeb/internal/testkit/repotest"
	"mofedeb/resolver"
)

func TestAProblemNamesTheOtherPackagesThatTakePart(t *testing.T) {
	suite, err := resolver.NewSuite("bookworm", "amd64", paragraphs("libc6"), nil)
	repotest.Check(t, err)
	shared := file{Path: "/opt/v/shared"}
	for kind, pair := range map[resolver.Kind]packages{
		resolver.Overlaps:    {pkg("old", shared), pkg("new", shared)},
		resolver.Links:       {pkg("old", file{Path: "/opt/v/d/f"}), pkg("new", file{Path: "/opt/v/d", Link: "e"})},
		resolver.Installable: {pkg("old; Depends: new, libc6"), pkg("new; Breaks: old")},
	} {
		proof, err := suite.Prove(t.Context(), append(pair, pkg("ne")), resolver.ProofOptions{})
		repotest.Check(t, err)
		var got []string
		for _, problem := range proof.Problems {
			if problem.Kind == kind {
				got = append(got, fmt.Sprint(problem.Package, problem.Others, problem.Involves("new"), problem.Involves("ne")))
			}
		}
		if fmt.Sprint(got) != "[old[new] true false]" {
			t.Errorf("%s: got %q from %v", kind, got, proof.Problems)
		}
	}
}
