package depsolve

import (
	"fmt"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/sat"
)

// Failure says why a request has no installation.
type Failure struct {
	// Chains are the dead ends, each traced to what was asked for. There are
	// several when alternatives fail for different reasons.
	Chains []string
	// Oppositions are the Conflicts and Breaks among them.
	Oppositions []Opposition
	// Packages are those on the way to the dead ends.
	Packages []*Package
}

const chainsShown = 3

func (f *Failure) String() string {
	shown := f.Chains[:min(len(f.Chains), chainsShown)]
	text := strings.Join(shown, "; and ")
	if hidden := len(f.Chains) - len(shown); hidden > 0 {
		text += fmt.Sprintf("; and %d more like these", hidden)
	}
	return text
}

// A failureExplainer knows the shortest way from the request to each package in a core.
type failureExplainer struct {
	*Solver
	neededBy map[sat.Var]sat.Var
}

func (s *Solver) failure(goal Group, core []sat.Rule) *Failure {
	owned := map[sat.Var][]rule{}
	for _, r := range core {
		owned[s.rules[r].owner] = append(owned[s.rules[r].owner], s.rules[r])
	}
	e := failureExplainer{s, map[sat.Var]sat.Var{goal.v: goal.v}}
	failure := &Failure{}
	var deadEnds []rule
	for queue := []sat.Var{goal.v}; len(queue) > 0; queue = queue[1:] {
		for _, r := range owned[queue[0]] {
			if len(r.options) == 0 {
				deadEnds = append(deadEnds, r)
			}
			for _, option := range r.options {
				if _, seen := e.neededBy[option]; !seen {
					e.neededBy[option] = r.owner
					queue = append(queue, option)
					if p := s.nodes[option].pkg; p != nil {
						failure.Packages = append(failure.Packages, p)
					}
				}
			}
		}
	}
	for _, r := range deadEnds {
		if chain := e.explain(r); !slices.Contains(failure.Chains, chain) {
			failure.Chains = append(failure.Chains, chain)
		}
		if r.opposition != nil && r.opposition.Verb != "" {
			failure.Oppositions = append(failure.Oppositions, *r.opposition)
		}
	}
	return failure
}

func (e failureExplainer) explain(r rule) string {
	owner, o := e.nodes[r.owner].pkg, r.opposition
	switch {
	case o == nil && owner == nil:
		return r.relation + " is asked for, " + e.absence(r.relation)
	case o == nil && r.relation == "":
		return fmt.Sprintf("%s is built for %s, not %s", e.subject(r.owner), owner.Architecture, e.universe.architecture)
	case o == nil:
		return e.subject(r.owner) + " needs " + r.relation + ", " + e.absence(r.relation)
	case owner == nil:
		return e.subject(e.vars[o.To]) + " is ruled out"
	case o.Verb == "":
		return fmt.Sprintf("%s in version %s cannot be installed beside its version %s%s",
			e.subject(r.owner), owner.Version, o.To.Version, e.dependants(e.vars[o.To]))
	default:
		return e.subject(r.owner) + " " + o.Verb + " " + o.Target() + e.dependants(e.vars[o.To])
	}
}

// path lists the packages from v up to the one that was asked for.
func (e failureExplainer) path(v sat.Var) (names []string, essential bool) {
	for e.nodes[v].pkg != nil {
		names = append(names, e.nodes[v].pkg.Name)
		next, reached := e.neededBy[v]
		if !reached {
			break
		}
		v = next
	}
	return names, v == e.system.v
}

// subject reads "a" or "a needs b, which needs c, which".
func (e failureExplainer) subject(v sat.Var) string {
	names, essential := e.path(v)
	slices.Reverse(names)
	if essential {
		names = append([]string{"every Debian system"}, names...)
	}
	text := names[0]
	for _, name := range names[1:] {
		text += " needs " + name + ", which"
	}
	return text
}

// dependants reads ", which b needs, which a needs".
func (e failureExplainer) dependants(v sat.Var) string {
	names, essential := e.path(v)
	text := ""
	for _, name := range names[1:] {
		text += ", which " + name + " needs"
	}
	if essential {
		text += ", which is Essential"
	}
	return text
}

// absence describes what is available instead, for a dependency that nothing satisfies.
func (e failureExplainer) absence(relation string) string {
	var near []string
	for choice := range control.ScanRelations(relation) {
		for _, p := range e.universe.Offering(choice.Name) {
			switch {
			case !e.universe.covers(choice):
			case p.Name != choice.Name:
				near = append(near, p.Name+" provides it in no fitting form")
			case !choice.Allows(p.Version):
				near = append(near, p.Name+" is at version "+p.Version)
			default:
				near = append(near, p.Name+" is not Multi-Arch: allowed")
			}
		}
	}
	if len(near) == 0 {
		return "which no package provides"
	}
	return "but " + strings.Join(near[:min(len(near), chainsShown)], " and ")
}
