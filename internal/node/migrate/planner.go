package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/debian/system"
	"mofedeb/internal/node/vendorstack"
	"mofedeb/internal/plaintext"
)

// A planner works out which packages the node should have. It starts with those that must stay, then adds
// wanted packages in order of importance as long as they can be installed together.
type planner struct {
	node     *node
	vendor   *vendorstack.Stack
	options  Options
	universe *depsolve.Universe
	solver   *depsolve.Solver

	granted depsolve.Group
	state   map[string]*depsolve.Package // meets every wish so far
	named   map[string]bool              // wishes that apt would not grant by itself
	reasons map[string]string
	plan    *Plan
}

func makePlan(ctx context.Context, n *node, options Options) (*Plan, error) {
	p := &planner{
		node: n, vendor: vendorstack.Find(n.installed, depsolve.NewUniverse(n.architecture, n.debian), n.offered), options: options,
		named: map[string]bool{}, reasons: map[string]string{}, plan: &Plan{Steps: []Step{}},
	}
	if len(p.vendor.Installed) > 0 && len(p.vendor.Counterparts) == 0 {
		return nil, errors.New("this node has the vendor's packages, but apt knows of no repository built by mofedeb; " +
			"copy its mofedeb.sources to /etc/apt/sources.list.d and run apt-get update first")
	}
	lost := losses(n.history, p.vendor)
	if len(p.vendor.Installed) == 0 && len(lost) == 0 && n.interrupted == nil {
		if dkms, ok := p.foreignDKMS(); ok {
			p.warn("dkms %s is not Debian's; DOCA and CUDA each ship one. If nothing needs it, apt-get install dkms=%s", dkms.Version, p.vendor.Debian.Named("dkms")[0].Version)
		}
		return p.plan, nil
	}
	kept, leftovers := p.buildUniverse()
	p.granted = p.solver.Group(depsolve.Request{})
	if failure, err := p.grant(ctx, depsolve.Request{Names: kept}); err != nil {
		return nil, err
	} else if failure != nil {
		return nil, fmt.Errorf("an installed package cannot do without the vendor's: %s; remove or rebuild it first", failure)
	}
	if err := errors.Join(p.resume(ctx), p.returnDebians(ctx, lost), p.reinstall(ctx, lost), p.addOurs(ctx), p.keep(ctx, leftovers), p.returnDKMS(ctx)); err != nil {
		return nil, err
	}
	p.writeSteps()
	p.pinDebians()
	return p.plan, p.noteWhatToKeep()
}

// buildUniverse omits the vendor's packages, except the leftovers that nothing can replace.
func (p *planner) buildUniverse() (kept []string, leftovers []*depsolve.Package) {
	var installed []*depsolve.Package
	for _, r := range p.node.installed {
		switch {
		case !p.vendor.Has(r):
			kept, installed = append(kept, r.Name), append(installed, r.Package)
		case len(p.vendor.Counterparts[r.Name]) == 0 && !p.inDebian(r.Name):
			leftovers, installed = append(leftovers, r.Package), append(installed, r.Package)
		}
	}
	available := slices.Clone(p.node.debian)
	for _, r := range p.node.offered {
		if !p.inDebian(r.Name) && !p.vendor.Made(r.Name, r.Version) && (!p.vendor.Displaced[r.Name] || vendorstack.IsOurs(r.Name, r.Version)) {
			available = append(available, r.Package)
		}
	}
	p.universe = depsolve.NewUniverse(p.node.architecture, depsolve.Newest(available)).With(installed)
	p.solver = depsolve.NewSolver(p.universe)
	return kept, leftovers
}

func (p *planner) inDebian(name string) bool { return len(p.vendor.Debian.Named(name)) > 0 }

func (p *planner) grant(ctx context.Context, request depsolve.Request) (*depsolve.Failure, error) {
	request.Groups = []depsolve.Group{p.granted}
	extended := p.solver.Group(request)
	answer, err := p.solver.Install(ctx, depsolve.Request{Groups: []depsolve.Group{extended}})
	if err != nil || answer.Failure != nil {
		return answer.Failure, err
	}
	p.granted, p.state = extended, map[string]*depsolve.Package{}
	for _, chosen := range answer.Packages {
		p.state[chosen.Name] = chosen
	}
	return nil, nil
}

// wish adds a package if it can be installed with the rest. A package that is only a
// dependency is left for apt to install and mark as automatic.
func (p *planner) wish(ctx context.Context, name, reason string, dependency bool) error {
	if plaintext.MatchAny(p.options.Exclude, name) {
		return nil
	}
	implied := p.state[name] != nil
	failure, err := p.grant(ctx, depsolve.Request{Names: []string{name}})
	if failure != nil {
		p.warn("%s (%s) cannot be installed: %s", name, reason, failure)
	} else if p.reasons[name] == "" {
		p.reasons[name], p.named[name] = reason, !dependency || !implied
	}
	return err
}

// resume takes over all that an interrupted migration had yet to do.
func (p *planner) resume(ctx context.Context) error {
	interrupted := p.node.interrupted
	if interrupted == nil {
		return nil
	}
	p.plan.Resumed, p.plan.journal.Edited, p.plan.journal.Services = true, interrupted.Edited, interrupted.Services
	for _, w := range interrupted.Wanted {
		if err := p.wish(ctx, w.Package, w.Reason, w.Dependency); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) returnDebians(ctx context.Context, lost map[string]loss) error {
	for _, r := range p.vendor.Installed {
		// Debian starts a daemon when it is installed, which could give the fabric an unwanted second subnet manager, say.
		_, hadDebians := lost[r.Name]
		newDaemon := !hadDebians && len(p.vendor.Counterparts[r.Name]) > 0 && len(p.node.units(r.Name)) > 0
		if p.inDebian(r.Name) && !newDaemon {
			if err := p.wish(ctx, r.Name, "Debian's own", false); err != nil {
				return err
			}
		}
	}
	return nil
}

// foreignDKMS finds a dkms such as DOCA's, which has Debian's name and no mark of the vendor's.
func (p *planner) foreignDKMS() (system.Package, bool) {
	at := slices.IndexFunc(p.node.installed, func(r system.Package) bool { return r.Name == "dkms" })
	if at < 0 || !p.inDebian("dkms") {
		return system.Package{}, false
	}
	dkms := p.node.installed[at]
	offered := slices.ContainsFunc(p.node.offered, func(r system.Package) bool { return r.Name == dkms.Name && r.Version == dkms.Version })
	return dkms, !p.vendor.Has(dkms) && !p.vendor.IsDebians(dkms.Name, dkms.Version) && (offered || p.vendor.AboveDebian(dkms.Name, dkms.Version) || vendorstack.MaintainedByVendor(dkms))
}

// returnDKMS restores Debian's dkms. It runs last, and only if no other package objects: CUDA's driver, say, may need a newer dkms.
func (p *planner) returnDKMS(ctx context.Context) error {
	dkms, found := p.foreignDKMS()
	if !found {
		return nil
	}
	if plaintext.MatchAny(p.options.Exclude, dkms.Name) {
		p.warn("dkms %s is not Debian's, and stays, since it is excluded", dkms.Version)
		return nil
	}
	failure, err := p.grant(ctx, depsolve.Request{Packages: p.universe.Named("dkms")[1:2]})
	if failure != nil {
		p.warn("dkms %s is not Debian's, and stays, since %s", dkms.Version, failure)
	}
	p.reasons[dkms.Name] = "Debian's own, in place of the one that came with DOCA"
	return err
}

func (p *planner) reinstall(ctx context.Context, lost map[string]loss) error {
	for _, automatic := range []bool{false, true} {
		for _, name := range slices.Sorted(maps.Keys(lost)) {
			present := slices.ContainsFunc(p.node.installed, func(r system.Package) bool { return r.Name == name })
			if present || lost[name].automatic != automatic {
				continue
			}
			if err := p.wish(ctx, name, "removed "+lost[name].date, automatic); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *planner) addOurs(ctx context.Context) error {
	for _, r := range p.vendor.Installed {
		ours := p.vendor.Counterparts[r.Name]
		if len(ours) == 0 {
			continue
		}
		if err := p.wish(ctx, ours[0].Name, "in place of "+r.Name, false); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) keep(ctx context.Context, leftovers []*depsolve.Package) error {
	for _, leftover := range leftovers {
		failure, err := p.grant(ctx, depsolve.Request{Packages: []*depsolve.Package{leftover}})
		if err != nil {
			return err
		}
		if failure == nil {
			p.warn("the vendor's %s stays, since neither Debian nor the repository has a counterpart", leftover.Name)
		} else {
			p.reasons[leftover.Name] = "has no counterpart, and " + failure.String()
		}
	}
	return nil
}

func (p *planner) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(p.plan.Warnings, warning) {
		p.plan.Warnings = append(p.plan.Warnings, warning)
	}
}
