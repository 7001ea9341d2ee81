package sat

import "slices"

func (s *Solver) assign(l literal, reason *clause) {
	s.holds[l] = true
	v := &s.variables[l.variable()]
	v.level, v.reason = len(s.levels), reason
	s.trail = append(s.trail, l)
}

func (s *Solver) watch(c *clause) {
	for _, l := range c.literals[:2] {
		s.watchers[l] = append(s.watchers[l], c)
	}
}

func (s *Solver) backtrack(to int) {
	if to >= len(s.levels) {
		return
	}
	saved := s.levels[to]
	for _, l := range s.trail[saved.trail:] {
		s.holds[l] = false
	}
	s.trail, s.levels = s.trail[:saved.trail], s.levels[:to]
	s.propagated, s.met = saved.trail, saved.met
}

// propagate draws every forced consequence, and returns a broken clause if it meets one.
func (s *Solver) propagate() *clause {
	for ; s.propagated < len(s.trail); s.propagated++ {
		failed := s.trail[s.propagated].negated()
		watchers := s.watchers[failed]
		kept := watchers[:0]
		for i, c := range watchers {
			if s.moveWatch(c, failed) {
				continue
			}
			kept = append(kept, c)
			switch last := c.literals[0]; {
			case s.holds[last.negated()]:
				s.watchers[failed] = append(kept, watchers[i+1:]...)
				return c
			case !s.holds[last]:
				s.assign(last, c)
			}
		}
		s.watchers[failed] = kept
	}
	return nil
}

// moveWatch finds c another literal to watch. If it does not, the other watched literal is first.
func (s *Solver) moveWatch(c *clause, failed literal) bool {
	literals := c.literals
	if literals[0] == failed {
		literals[0], literals[1] = literals[1], failed
	}
	if s.holds[literals[0]] {
		return false
	}
	for i := 2; i < len(literals); i++ {
		if l := literals[i]; !s.holds[l.negated()] {
			literals[1], literals[i] = l, failed
			s.watchers[l] = append(s.watchers[l], c)
			return true
		}
	}
	return false
}

// learn resolves a conflict back to its first unique implication point and
// jumps to where the new clause forces something. Literals of level zero stay
// in the clause, so that it follows from its sources alone.
func (s *Solver) learn(conflict *clause) {
	learnt := &clause{literals: []literal{0}}
	var marked []Var
	pending, position := 0, len(s.trail)
	for c := conflict; ; {
		learnt.sources = append(learnt.sources, c)
		for _, l := range c.literals {
			v := &s.variables[l.variable()]
			if v.marked {
				continue
			}
			v.marked = true
			marked = append(marked, l.variable())
			if v.level == len(s.levels) {
				pending++
			} else {
				learnt.literals = append(learnt.literals, l)
			}
		}
		for position--; !s.variables[s.trail[position].variable()].marked; {
			position--
		}
		if pending--; pending == 0 {
			break
		}
		c = s.variables[s.trail[position].variable()].reason
	}
	for _, v := range marked {
		s.variables[v].marked = false
	}
	learnt.literals[0] = s.trail[position].negated()

	levelOf := func(l literal) int { return s.variables[l.variable()].level }
	slices.SortStableFunc(learnt.literals[1:], func(a, b literal) int { return levelOf(b) - levelOf(a) })
	target := 0
	if len(learnt.literals) > 1 {
		target = levelOf(learnt.literals[1])
		s.watch(learnt)
	}
	s.backtrack(target)
	s.assign(learnt.literals[0], learnt)
}

// core collects the rules from which it follows that v can never be chosen.
func (s *Solver) core(v Var) []Rule {
	var rules []Rule
	seenClauses, seenVars := map[*clause]bool{}, map[Var]bool{}
	var addSources func(*clause)
	addSources = func(c *clause) {
		if seenClauses[c] {
			return
		}
		seenClauses[c] = true
		if c.sources == nil {
			rules = append(rules, c.rule)
		}
		for _, source := range c.sources {
			addSources(source)
		}
	}
	var addReason func(Var)
	addReason = func(v Var) {
		if seenVars[v] {
			return
		}
		seenVars[v] = true
		reason := s.variables[v].reason
		addSources(reason)
		for _, l := range reason.literals {
			addReason(l.variable())
		}
	}
	addReason(v)
	slices.Sort(rules)
	return rules
}
