package resolver

import "mofedeb/internal/debian/depsolve"

// Candidate returns the package that apt would choose for one relation, such as "a (>= 1) | b".
func (s *Suite) Candidate(relation string) (depsolve.Package, bool) {
	found := s.universe.Candidates(relation)
	if len(found) == 0 {
		return depsolve.Package{}, false
	}
	return *found[0], true
}

// Names returns the names of the real packages that start with prefix, in order.
func (s *Suite) Names(prefix string) []string { return sortedSet(s.universe.Names(prefix)) }
