package sat

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

// A testRule is a requirement, or with exclude set, an exclusion of options[0].
type testRule struct {
	owner   Var
	options []Var
	exclude bool
}

func (r testRule) holds(choice uint) bool {
	in := func(v Var) bool { return choice>>v&1 == 1 }
	return !in(r.owner) || slices.ContainsFunc(r.options, in) != r.exclude
}

func allHold(rules []testRule, choice uint) bool {
	return !slices.ContainsFunc(rules, func(r testRule) bool { return !r.holds(choice) })
}

func bruteForce(rules []testRule, variables int, goal Var) bool {
	for choice := range uint(1) << variables {
		if choice>>goal&1 == 1 && allHold(rules, choice) {
			return true
		}
	}
	return false
}

func TestAgreesWithBruteForceAsRulesAreAdded(t *testing.T) {
	const variables = 11
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() Var { return Var(random.IntN(variables)) }
	var possible, impossible int
	for round := range 400 {
		var s Solver
		for range variables {
			s.NewVar()
		}
		var rules []testRule
		for range 45 {
			r := testRule{owner: pick(), options: []Var{pick()}, exclude: random.IntN(3) == 0}
			if r.exclude {
				s.Exclude(r.owner, r.options[0])
			} else {
				r.options = []Var{pick(), pick(), pick(), pick()}[:[]int{0, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4}[random.IntN(16)]]
				s.Require(r.owner, r.options)
			}
			rules = append(rules, r)

			goal := pick()
			choice, core, err := s.Solve(t.Context(), goal)
			if err != nil {
				t.Fatal(err)
			}
			if core == nil {
				possible++
				var bits uint
				for _, v := range choice {
					bits |= 1 << v
				}
				if !slices.Contains(choice, goal) || !allHold(rules, bits) {
					t.Fatalf("round %d: %v for goal %d breaks one of %v", round, choice, goal, rules)
				}
				continue
			}
			impossible++
			var cited []testRule
			for _, number := range core {
				cited = append(cited, rules[number])
			}
			if bruteForce(cited, variables, goal) {
				t.Fatalf("round %d: %v do not forbid %d", round, cited, goal)
			}
		}
	}
	if possible < 2000 || impossible < 2000 {
		t.Errorf("%d possible and %d impossible questions: too one-sided to tell", possible, impossible)
	}
}

// pigeonhole asks for one more pigeon than there are holes, which takes real search to refute.
func pigeonhole(s *Solver, holes int) Var {
	goal := s.NewVar()
	var seats [][]Var
	for range holes + 1 {
		var own []Var
		for hole := range holes {
			own = append(own, s.NewVar())
			for _, other := range seats {
				s.Exclude(own[hole], other[hole])
			}
		}
		s.Require(goal, own)
		seats = append(seats, own)
	}
	return goal
}

func TestRefutesPigeonholeAfterBeingCancelled(t *testing.T) {
	var s Solver
	goal := pigeonhole(&s, 6)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := s.Solve(cancelled, goal); !errors.Is(err, context.Canceled) {
		t.Fatalf("a cancelled search gave %v", err)
	}
	if choice, core, err := s.Solve(t.Context(), goal); choice != nil || core == nil || err != nil {
		t.Fatalf("got %v, %v, %v", choice, core, err)
	}
}

func TestTakesTheFirstOptionAndNoMore(t *testing.T) {
	var s Solver
	goal, first, second, unrelated := s.NewVar(), s.NewVar(), s.NewVar(), s.NewVar()
	s.Require(goal, []Var{first, second})
	s.Require(unrelated, []Var{second, goal})
	if choice, _, _ := s.Solve(t.Context(), goal); !slices.Equal(choice, []Var{goal, first}) {
		t.Errorf("chose %v", choice)
	}
}
