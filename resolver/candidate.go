package resolver

// Record is what the index says of one of Debian's packages.
type Record struct {
	Name, Version     string
	Depends, Provides string
}

// Candidate returns the package that apt would choose for one relation, such as "a (>= 1) | b".
func (s *Suite) Candidate(relation string) (Record, bool) {
	found := s.universe.Candidates(relation)
	if len(found) == 0 {
		return Record{}, false
	}
	return Record{found[0].Name, found[0].Version, found[0].Depends, found[0].Provides}, true
}

// Names returns the names of the real packages that start with prefix, in order.
func (s *Suite) Names(prefix string) []string { return sortedSet(s.universe.Names(prefix)) }
