package resolver

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
)

// Superseded is the kind of finding where a package has the name of one of Debian's.
const Superseded Kind = "superseded"

// Impact is what packages that were not made to coexist would do to Debian.
type Impact struct {
	With     []string  `json:"with"`
	Removed  []string  `json:"removed"`  // those of With that one of the packages evicts
	Findings []Finding `json:"findings"` // by kind, the worst first
	Notes    []string  `json:"notes,omitempty"`
}

// Finding is a problem, with the chain to each Debian package that it reaches.
type Finding struct {
	Problem
	Chains []string `json:"chains,omitempty"`
}

// An impactFinder gathers an Impact.
type impactFinder struct {
	*set
	impact      *Impact
	installable []*member           // those with the fewest dependencies first
	system      []*depsolve.Package // an installation of Impact.With from Debian alone
}

// Impact says what installing packages as they are would break, for the Debian
// packages named in with (nil means those of Debian bug #1074466) and beyond.
// Unlike Prove, it expects them to take the place of Debian's.
func (s *Suite) Impact(ctx context.Context, packages []Package, with []string) (*Impact, error) {
	all, err := s.newSet(s.universe, packages)
	if err != nil {
		return nil, err
	}
	a := &impactFinder{set: all, impact: &Impact{Removed: []string{}, Findings: []Finding{}}}
	var absent []string
	if a.impact.With, absent, err = s.companions(s.universe, with); err != nil {
		return nil, err
	}
	a.impact.Notes = s.caveats(absent)
	for _, step := range []func(context.Context) error{
		a.findUninstallable, a.findRemovals, a.findConflicts, a.findLostLibraries, a.findClashes, a.findSuperseded,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	order := []Kind{Coexists, Libraries, Sonames, Paths, Relations, Superseded, Installable}
	slices.SortStableFunc(a.impact.Findings, func(x, y Finding) int { return slices.Index(order, x.Kind) - slices.Index(order, y.Kind) })
	return a.impact, s.readError()
}

func (a *impactFinder) report(kind Kind, m *member, chains []string, format string, args ...any) {
	problem := Problem{Kind: kind, Package: m.name(), Explanation: fmt.Sprintf(format, args...)}
	if !slices.ContainsFunc(a.impact.Findings, func(f Finding) bool { return f.equal(problem) }) {
		a.impact.Findings = append(a.impact.Findings, Finding{problem, chains})
	}
}

// inBundle reports whether one of the assessed packages has a name.
func (a *impactFinder) inBundle(name string) bool {
	return slices.ContainsFunc(a.members, func(m *member) bool { return m.name() == name })
}

func (a *impactFinder) findUninstallable(ctx context.Context) error {
	weight := map[*member]int{}
	for _, m := range a.members {
		answer, err := a.solver.Install(ctx, m.alone())
		if err != nil {
			return err
		}
		if answer.Failure != nil {
			a.report(Installable, m, nil, "%s", answer.Failure)
			continue
		}
		a.installable, weight[m] = append(a.installable, m), len(answer.Packages)
	}
	slices.SortStableFunc(a.installable, func(x, y *member) int { return cmp.Compare(weight[x], weight[y]) })
	return nil
}

// findRemovals reports each cause once, for the package that is directly affected and not for its reverse dependencies.
func (a *impactFinder) findRemovals(ctx context.Context) error {
	answer, err := depsolve.NewSolver(a.suite.universe).Install(ctx, depsolve.Request{Relations: a.impact.With})
	if err != nil {
		return err
	}
	if answer.Failure != nil {
		return fmt.Errorf("the packages given to --with cannot be installed together: %s", answer.Failure)
	}
	a.system = answer.Packages

	culprits := map[string][]*depsolve.Package{}
	for _, m := range a.installable {
		var victims, chains []string
		for _, name := range a.impact.With {
			failure, err := a.evicts(ctx, m, name)
			if err != nil {
				return err
			}
			if failure == nil {
				continue
			}
			if inherited, err := a.solver.Implies(ctx, m.control, culprits[name]); err != nil {
				return err
			} else if !inherited {
				culprits[name] = append(culprits[name], m.control)
				victims, chains = append(victims, name), append(chains, failure.String())
			}
		}
		if len(victims) == 0 {
			continue
		}
		lost := 0
		for _, p := range a.system {
			if failure, err := a.evicts(ctx, m, p.Name); err != nil {
				return err
			} else if failure != nil {
				lost++
			}
		}
		slices.SortStableFunc(chains, func(x, y string) int { return cmp.Compare(len(x), len(y)) })
		a.report(Coexists, m, chains, "%s removes %s (%d of the %d packages on such a node)", m.name(), enumerateAll(victims), lost, len(a.system))
		a.impact.Removed = sortedSet(append(a.impact.Removed, victims...))
	}
	return nil
}

func (a *impactFinder) evicts(ctx context.Context, m *member, name string) (*depsolve.Failure, error) {
	request := m.alone()
	request.Relations = []string{name}
	answer, err := a.solver.Install(ctx, request)
	return answer.Failure, err
}

func (a *impactFinder) findConflicts(context.Context) error {
	debian := a.suite.universe
	for _, m := range a.members {
		var evicted []string
		for _, o := range debian.Opposed(m.control) {
			evicted = append(evicted, o.To.Name)
		}
		for _, o := range debian.Opposing(m.control) {
			evicted = append(evicted, o.From.Name)
		}
		if evicted = sortedSet(slices.DeleteFunc(evicted, a.inBundle)); len(evicted) > 0 {
			a.report(Relations, m, nil, "%s cannot be installed beside Debian's %s", m.name(), enumerateAll(evicted))
		}
	}
	return nil
}

func (a *impactFinder) findSuperseded(context.Context) error {
	for _, m := range a.members {
		for _, debians := range a.suite.universe.Named(m.name()) {
			outcome := "outranks Debian's %s, so Debian's fixes never arrive"
			if control.CompareVersions(m.control.Version, debians.Version) <= 0 {
				outcome = "does not outrank Debian's %s, so an upgrade swaps it out"
			}
			a.report(Superseded, m, nil, "%s %s %s", m.name(), m.control.Version, fmt.Sprintf(outcome, debians.Version))
		}
	}
	return nil
}
