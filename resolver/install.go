package resolver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mofedeb/internal/debian/depsolve"
)

// Uninstallable returns the packages that cannot be installed from the suite
// and from each other, with the reason for each. It reads only Control.
func (s *Suite) Uninstallable(ctx context.Context, packages []Package) (map[string]string, error) {
	controls := make([]Package, len(packages))
	for i, p := range packages {
		controls[i].Control = p.Control
	}
	all, err := s.newSet(s.universe, controls)
	if err != nil {
		return nil, err
	}
	reasons := map[string]string{}
	for _, m := range all.members {
		answer, err := all.solver.Install(ctx, m.alone())
		if err != nil {
			return nil, err
		}
		if answer.Failure != nil {
			reasons[m.name()] = answer.Failure.String()
		}
	}
	return reasons, nil
}

// companions returns the packages that ours must be installable with, and the default ones that the suite lacks.
func (s *Suite) companions(universe *depsolve.Universe, asked []string) (present, absent []string, err error) {
	names := asked
	if asked == nil {
		names = []string{"libboost-all-dev", "libopenmpi-dev", "libopencv-dev", "python3-opencv", "python3-torch", "ros-desktop-full-dev"}
	}
	present = []string{}
	for _, name := range names {
		if len(universe.Candidates(name)) > 0 {
			present = append(present, name)
		} else {
			absent = append(absent, name)
		}
	}
	if asked != nil && len(absent) > 0 {
		return nil, nil, fmt.Errorf("%s for %s has no package %s; check the names given to --with", s.name, s.architecture, enumerate(absent))
	}
	return present, absent, nil
}

func (p *prover) describeCompanions() string {
	company := slices.Clone(p.proof.With)
	if p.node != nil {
		company = append(company, fmt.Sprintf("the node's %d packages", len(p.node.installed)))
	}
	if len(company) == 0 {
		return "Debian's Essential packages"
	}
	return strings.Join(company, ", ")
}

func (p *prover) checkInstallable(ctx context.Context) error {
	for _, m := range p.members {
		p.check.Cases++
		answer, err := p.solver.Install(ctx, m.alone())
		if err != nil {
			return err
		}
		if answer.Failure != nil {
			p.reportWith(m.name(), answer.Failure.Packages, "%s cannot be installed: %s", m.name(), answer.Failure)
		} else if err := p.checkPreDepends(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// checkPreDepends finds the cycles that dpkg cannot break: it configures a pre-dependency before it unpacks m.
func (p *prover) checkPreDepends(ctx context.Context, m *member) error {
	for relation := range depsolve.Relations(m.control.PreDepends) {
		cycle := true
		for _, candidate := range p.universe.Candidates(relation) {
			needsM, err := p.solver.Implies(ctx, candidate, []*depsolve.Package{m.control})
			if err != nil {
				return err
			}
			cycle = cycle && needsM && candidate != m.control
		}
		if cycle {
			p.reportWith(m.name(), p.universe.Candidates(relation), "%s cannot be installed: it pre-depends on %s, which needs it in turn; drop that relation with a recipe", m.name(), relation)
		}
	}
	return nil
}

func (p *prover) checkCoexists(ctx context.Context) error {
	request := depsolve.Request{Relations: p.proof.With}
	if p.node != nil {
		request.Names = p.node.namesToKeep(p.members)
		if p.node.foreign > 0 {
			p.note("the node's %d packages of other architectures were not considered", p.node.foreign)
		}
	}
	company := []depsolve.Group{p.solver.Group(request)}
	answer, err := p.solver.Install(ctx, depsolve.Request{Groups: company})
	if err != nil {
		return err
	}
	if answer.Failure != nil {
		p.report("", "even with none of these packages, %s cannot be installed together: %s", p.describeCompanions(), answer.Failure)
		return nil
	}
	for _, m := range p.members {
		p.check.Cases++
		request := m.alone()
		request.Groups = company
		together, err := p.solver.Install(ctx, request)
		if err != nil {
			return err
		}
		if together.Failure == nil {
			continue
		}
		alone, err := p.solver.Install(ctx, m.alone())
		if err != nil {
			return err
		}
		if alone.Failure == nil {
			p.reportWith(m.name(), together.Failure.Packages, "installing %s removes other packages: %s%s", m.name(), together.Failure, p.node.advice(p.set, together.Failure))
		}
	}
	return nil
}

// checkKernel follows every alternative, since apt may take any of them.
func (p *prover) checkKernel(context.Context) error {
	for _, m := range p.members {
		if !m.UserSpace {
			continue
		}
		p.check.Cases++
		if chain := p.chainToKernel(m); chain != "" {
			p.report(m.name(), "%s pulls in the kernel driver: %s; drop that relation with a recipe", m.name(), chain)
		}
	}
	return nil
}

func (p *prover) chainToKernel(start *member) string {
	ways := map[*member]string{start: start.name()}
	for queue := []*member{start}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, field := range [...]struct{ verb, text string }{{" needs ", from.control.Needs()}, {" recommends ", from.control.Recommends}} {
			for _, record := range p.universe.Candidates(field.text) {
				to := p.byRecord[record]
				if to == nil || ways[to] != "" {
					continue
				}
				way := ways[from] + field.verb + to.name()
				if to.Kernel {
					return way
				}
				ways[to], queue = way+", which", append(queue, to)
			}
		}
	}
	return ""
}
