package depsolve

import (
	"context"

	"mofedeb/internal/debian/sat"
)

// Solver answers questions about one universe. It reads the relations of only
// those packages that a question can reach, and remembers them for the next.
// It is not safe for concurrent use.
type Solver struct {
	universe *Universe
	sat      sat.Solver
	vars     map[*Package]sat.Var
	nodes    []node // by sat.Var
	rules    []rule // by sat.Rule
	unread   []*Package
	options  map[string][]sat.Var // by relation: most are repeated many times
	system   Group
}

type node struct {
	pkg     *Package // nil for a group
	reached bool
}

// A rule is a dependency of owner, or else an opposition.
type rule struct {
	owner      sat.Var
	relation   string
	options    []sat.Var
	opposition *Opposition
}

// Group is a set of demands, which several questions can share.
type Group struct{ v sat.Var }

// Request is a question: can all of this be installed at once?
type Request struct {
	Packages  []*Package // these very versions
	Names     []string   // real packages, in any version
	Relations []string   // whatever meets them
	Groups    []Group
	Without   []*Package
}

// Answer is an installation, or the reason why there is none.
type Answer struct {
	Packages []*Package
	Failure  *Failure
}

// NewSolver returns a solver for u.
func NewSolver(u *Universe) *Solver {
	s := &Solver{universe: u, vars: map[*Package]sat.Var{}, options: map[string][]sat.Var{}}
	s.system = s.Group(Request{Names: u.essential})
	return s
}

// Install answers a request on a real system, which also holds every Essential package.
func (s *Solver) Install(ctx context.Context, request Request) (Answer, error) {
	return s.solve(ctx, s.Group(Request{Groups: []Group{s.Group(request), s.system}}))
}

// Implies reports whether installing p always installs at least one of packages.
func (s *Solver) Implies(ctx context.Context, p *Package, packages []*Package) (bool, error) {
	_, core, err := s.sat.Solve(ctx, s.Group(Request{Packages: []*Package{p}, Without: packages}).v)
	return core != nil, err
}

// Group prepares a request for use in others.
func (s *Solver) Group(request Request) Group {
	v := s.newVar(nil)
	for _, p := range request.Packages {
		s.require(v, p.Name, s.reach([]*Package{p}))
	}
	for _, name := range request.Names {
		s.require(v, name, s.reach(s.universe.Named(name)))
	}
	for _, relation := range request.Relations {
		s.require(v, relation, s.optionsFor(relation))
	}
	for _, group := range request.Groups {
		s.require(v, "", []sat.Var{group.v})
	}
	for _, p := range request.Without {
		s.sat.Exclude(v, s.varOf(p))
		s.rules = append(s.rules, rule{owner: v, opposition: &Opposition{To: p}})
	}
	for len(s.unread) > 0 {
		p := s.unread[0]
		s.unread = s.unread[1:]
		s.read(p)
	}
	return Group{v}
}

func (s *Solver) solve(ctx context.Context, goal Group) (Answer, error) {
	if err := ctx.Err(); err != nil {
		return Answer{}, err
	}
	choice, core, err := s.sat.Solve(ctx, goal.v)
	if core != nil {
		return Answer{Failure: s.failure(goal, core)}, nil
	}
	answer := Answer{Packages: make([]*Package, 0, len(choice))}
	for _, v := range choice {
		if p := s.nodes[v].pkg; p != nil {
			answer.Packages = append(answer.Packages, p)
		}
	}
	return answer, err
}

func (s *Solver) read(p *Package) {
	v := s.vars[p]
	if !s.universe.native(p) {
		s.require(v, "", nil)
		return
	}
	for relation := range Relations(p.Needs()) {
		s.require(v, relation, s.optionsFor(relation))
	}
	oppositions := s.universe.Opposed(p)
	for _, other := range s.universe.Named(p.Name) {
		if other != p {
			oppositions = append(oppositions, Opposition{From: p, To: other})
		}
	}
	for i, o := range oppositions {
		s.sat.Exclude(v, s.varOf(o.To))
		s.rules = append(s.rules, rule{owner: v, opposition: &oppositions[i]})
	}
}

func (s *Solver) require(owner sat.Var, relation string, options []sat.Var) {
	s.sat.Require(owner, options)
	s.rules = append(s.rules, rule{owner: owner, relation: relation, options: options})
}

func (s *Solver) optionsFor(relation string) []sat.Var {
	options, known := s.options[relation]
	if !known {
		options = s.reach(s.universe.Candidates(relation))
		s.options[relation] = options
	}
	return options
}

// reach notes that packages may get installed, so that their relations must be read.
func (s *Solver) reach(packages []*Package) []sat.Var {
	vars := make([]sat.Var, len(packages))
	for i, p := range packages {
		vars[i] = s.varOf(p)
		if n := &s.nodes[vars[i]]; !n.reached {
			n.reached = true
			s.unread = append(s.unread, p)
		}
	}
	return vars
}

func (s *Solver) varOf(p *Package) sat.Var {
	v, known := s.vars[p]
	if !known {
		v = s.newVar(p)
		s.vars[p] = v
	}
	return v
}

func (s *Solver) newVar(p *Package) sat.Var {
	s.nodes = append(s.nodes, node{pkg: p})
	return s.sat.NewVar()
}
