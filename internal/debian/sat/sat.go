// Package sat is a clause-learning satisfiability solver for installation
// problems, where every rule either requires or excludes something.
//
// Such rules all hold when nothing is chosen, so the solver only ever decides
// in order to meet a requirement of something already chosen. A question
// therefore costs what its answer is long, however many rules are known, and
// earlier options win. Solvers share nothing; one solver is not safe for
// concurrent use.
package sat

import (
	"context"
	"slices"
)

// Var is something that can be chosen.
type Var int32

// Rule numbers the calls of Require and Exclude, from zero.
type Rule int32

// A literal is twice its variable, plus one if it says "not chosen".
type literal int32

func chosen(v Var) literal         { return literal(v) << 1 }
func (l literal) negated() literal { return l ^ 1 }
func (l literal) variable() Var    { return Var(l >> 1) }

type clause struct {
	literals []literal // the first two are watched
	rule     Rule
	sources  []*clause // what a learnt clause follows from; nil for a rule
}

type variable struct {
	requirements [][]Var
	level        int
	reason       *clause
	marked       bool
}

// Solver holds rules and what it has learnt from them. The zero value is ready.
type Solver struct {
	variables  []variable
	holds      []bool      // by literal
	watchers   [][]*clause // by literal
	trail      []literal
	levels     []level
	propagated int // trail entries whose consequences are drawn
	met        int // trail entries whose requirements are met
	rules      Rule
}

// A level is the state to return to when its decision is taken back.
type level struct{ trail, met int }

// NewVar adds a variable.
func (s *Solver) NewVar() Var {
	s.variables = append(s.variables, variable{})
	s.holds = append(s.holds, false, false)
	s.watchers = append(s.watchers, nil, nil)
	return Var(len(s.variables) - 1)
}

// Require says that choosing v takes one of options, best first.
func (s *Solver) Require(v Var, options []Var) Rule {
	literals := append(make([]literal, 0, len(options)+1), chosen(v).negated())
	for _, option := range options {
		if !slices.Contains(literals, chosen(option)) {
			literals = append(literals, chosen(option))
		}
	}
	if slices.Contains(options, v) {
		return s.nextRule()
	}
	if len(literals) > 2 {
		s.variables[v].requirements = append(s.variables[v].requirements, options)
	}
	return s.add(literals)
}

// Exclude says that a and b cannot both be chosen.
func (s *Solver) Exclude(a, b Var) Rule {
	return s.add(slices.Compact([]literal{chosen(a).negated(), chosen(b).negated()}))
}

func (s *Solver) nextRule() Rule {
	s.rules++
	return s.rules - 1
}

// add runs between calls of Solve, when the only assignments are the variables that can never be chosen.
func (s *Solver) add(literals []literal) Rule {
	c := &clause{literals: literals, rule: s.nextRule()}
	open := 0
	for i, l := range literals {
		if s.holds[l] {
			return c.rule
		}
		if !s.holds[l.negated()] {
			literals[open], literals[i] = l, literals[open]
			open++
		}
	}
	if open == 1 {
		s.assign(literals[0], c)
		s.propagate()
	} else {
		s.watch(c)
	}
	return c.rule
}

// Solve looks for a choice that includes goal and keeps every rule. It returns
// that choice or, if there is none, rules that together forbid one.
func (s *Solver) Solve(ctx context.Context, goal Var) (choice []Var, core []Rule, err error) {
	defer s.backtrack(0)
	for {
		if conflict := s.propagate(); conflict != nil {
			if err := ctx.Err(); err != nil {
				s.backtrack(0)
				return nil, nil, err
			}
			s.learn(conflict)
			continue
		}
		if s.holds[chosen(goal).negated()] {
			return nil, s.core(goal), nil
		}
		next, found := goal, true
		if len(s.levels) > 0 {
			next, found = s.nextOption()
		}
		if !found {
			return s.choice(), nil, nil
		}
		s.levels = append(s.levels, level{len(s.trail), s.met})
		s.assign(chosen(next), nil)
	}
}

// nextOption finds the best open option of the first unmet requirement.
func (s *Solver) nextOption() (Var, bool) {
	s.met = max(s.met, s.levels[0].trail)
	for ; s.met < len(s.trail); s.met++ {
		v := s.trail[s.met].variable()
		if !s.holds[chosen(v)] {
			continue
		}
		for _, options := range s.variables[v].requirements {
			if slices.ContainsFunc(options, func(o Var) bool { return s.holds[chosen(o)] }) {
				continue
			}
			open := slices.IndexFunc(options, func(o Var) bool { return !s.holds[chosen(o).negated()] })
			return options[open], true
		}
	}
	return 0, false
}

func (s *Solver) choice() []Var {
	var choice []Var
	for _, l := range s.trail[s.levels[0].trail:] {
		if l == chosen(l.variable()) {
			choice = append(choice, l.variable())
		}
	}
	return choice
}
