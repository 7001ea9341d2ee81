package depsolve

import (
	"slices"

	"mofedeb/internal/debian/control"
)

// Opposition is a Conflicts or Breaks relation of one package that matches another.
type Opposition struct {
	From, To *Package
	Verb     string // "conflicts with" or "breaks"
	Relation control.Relation
}

// Target names the matched package and, if the match is through Provides, the virtual name.
func (o Opposition) Target() string {
	if o.Relation.Name == o.To.Name {
		return o.To.Name
	}
	return o.To.Name + " (as a provider of " + o.Relation.Name + ")"
}

// Opposed returns the packages of u that p's own fields exclude.
func (u *Universe) Opposed(p *Package) []Opposition {
	var found []Opposition
	for _, field := range [...]struct{ verb, text string }{{"conflicts with", p.Conflicts}, {"breaks", p.Breaks}} {
		for relation := range control.ScanRelations(field.text) {
			for _, target := range u.Targets(p, relation) {
				found = append(found, Opposition{p, target, field.verb, relation})
			}
		}
	}
	return found
}

// Opposing returns the packages of u whose fields exclude p.
func (u *Universe) Opposing(p *Package) []Opposition {
	alone := NewUniverse(u.architecture, []*Package{p})
	names := p.names()
	var found []Opposition
	var seen []*Package
	for layer := u; layer != nil; layer = layer.below {
		for _, name := range names {
			for _, other := range layer.opponents()[name] {
				if !slices.Contains(seen, other) {
					seen = append(seen, other)
					found = append(found, alone.Opposed(other)...)
				}
			}
		}
	}
	return found
}

func indexOpponents(packages []*Package) map[string][]*Package {
	opponents := map[string][]*Package{}
	for _, p := range packages {
		for _, field := range [...]string{p.Conflicts, p.Breaks} {
			for relation := range control.ScanRelations(field) {
				opponents[relation.Name] = append(opponents[relation.Name], p)
			}
		}
	}
	return opponents
}
