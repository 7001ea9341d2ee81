package migrate

import (
	"cmp"
	"maps"
	"slices"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/system"
	"mofedeb/internal/fetch/download"
)

// writeSteps turns the difference between the planned and the current packages into arguments for apt.
func (p *planner) writeSteps() {
	present := map[string]string{}
	for _, r := range p.node.installed {
		present[r.Name] = r.Version
	}
	var arguments []string
	for _, name := range slices.Sorted(maps.Keys(p.state)) {
		step := Step{Action: Install, Package: name, From: present[name], To: p.state[name].Version, Reason: cmp.Or(p.reasons[name], "a dependency")}
		switch {
		case step.From == step.To:
			continue
		case step.From != "" && control.CompareVersions(step.To, step.From) < 0:
			step.Action = Downgrade
		case step.From != "":
			step.Action = Upgrade
		}
		p.plan.Steps = append(p.plan.Steps, step)
		if name == "rdma-core" && step.From != "" {
			p.warn("Debian's rdma-core names adapters by their slot from the next boot on (ibp59s0, not mlx5_0): check settings that name one, such as UCX_NET_DEVICES")
		}
		switch {
		case step.From != "" || p.contested(name):
			arguments = append(arguments, name+"="+step.To)
		case p.named[name] || p.standsIn(name):
			arguments = append(arguments, name)
		}
	}
	for _, r := range p.vendor.Installed {
		if p.state[r.Name] == nil {
			p.plan.Steps = append(p.plan.Steps, Step{Action: Remove, Package: r.Name, From: r.Version, Reason: cmp.Or(p.reasons[r.Name], "the vendor's")})
			arguments = append(arguments, r.Name+"-")
		}
	}
	order := []Action{Remove, Downgrade, Upgrade, Install}
	slices.SortStableFunc(p.plan.Steps, func(a, b Step) int { return slices.Index(order, a.Action) - slices.Index(order, b.Action) })
	if len(arguments) > 0 {
		p.plan.Command = append([]string{"apt-get", "install", "--allow-downgrades", "--no-install-recommends"}, arguments...)
	}
}

// contested reports whether apt, given a bare name, could take another source's package for Debian's.
func (p *planner) contested(name string) bool {
	return p.inDebian(name) && slices.ContainsFunc(p.node.offered, func(r system.Package) bool { return r.Name == name })
}

// standsIn reports whether a vendor package substituted for this one. Unless apt is told to
// install it, apt may remove its reverse dependencies instead.
func (p *planner) standsIn(name string) bool { return p.vendor.Displaced[name] }

func (p *planner) warnOfSources() {
	for _, r := range p.node.offered {
		if debians := p.vendor.Debian.Named(r.Name); len(debians) > 0 && p.vendor.Made(r.Name, r.Version) &&
			control.CompareVersions(r.Version, debians[0].Version) > 0 {
			p.warn("remove %s from apt's sources, or the next upgrade brings the vendor's packages back", download.Redact(p.node.sources[r.Package]))
		}
	}
}
