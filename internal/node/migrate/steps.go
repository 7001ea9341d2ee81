package migrate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/system"
)

// writeSteps turns the difference between the planned and the current packages into arguments for apt.
func (p *planner) writeSteps() {
	present, torn := map[string]string{}, map[string]bool{}
	for _, r := range p.node.installed {
		present[r.Name], torn[r.Name] = r.Version, strings.Contains(r.Status, "reinstreq") || strings.HasSuffix(r.Status, "half-installed")
	}
	var arguments []string
	for _, name := range slices.Sorted(maps.Keys(p.state)) {
		step := Step{Action: Install, Package: name, From: present[name], To: p.state[name].Version, Reason: cmp.Or(p.reasons[name], "a dependency")}
		if p.reasons[name] != "" {
			p.plan.journal.Wanted = append(p.plan.journal.Wanted, wanted{name, p.reasons[name], !p.named[name]})
		}
		switch {
		case step.From == step.To && !torn[name]:
			continue
		case step.From == step.To: // dpkg was killed while it unpacked or removed this one
		case step.From != "" && control.CompareVersions(step.To, step.From) < 0:
			step.Action = Downgrade
		case step.From != "":
			step.Action = Upgrade
		}
		p.plan.Steps = append(p.plan.Steps, step)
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
	command := []string{"apt-get", "install", "--allow-downgrades", "--no-install-recommends"}
	if p.plan.Resumed {
		command = append(command, "--fix-broken", "--reinstall")
	}
	if len(arguments) > 0 || p.plan.Resumed {
		p.plan.Command = append(command, arguments...)
	}
}

// noteWhatToKeep records what apt alone would lose: the site's edits, its enabled services, and its adapters' names.
func (p *planner) noteWhatToKeep() error {
	if p.plan.Command == nil {
		return nil
	}
	j := &p.plan.journal
	for _, r := range p.vendor.Installed {
		if stays := p.state[r.Name]; stays != nil && stays.Version == r.Version {
			continue
		}
		var counterpart string
		if ours := p.vendor.Counterparts[r.Name]; len(ours) > 0 && p.state[ours[0].Name] != nil {
			counterpart = ours[0].Name
		}
		shipped := conffiles(r)
		for _, name := range slices.Sorted(maps.Keys(shipped)) {
			if changed(p.node.files, name, shipped[name]) && !slices.ContainsFunc(j.Edited, func(e edit) bool { return e.Path == name }) {
				j.Edited = append(j.Edited, edit{name, r.Name, counterpart, shipped[name]})
			}
		}
		for _, name := range p.node.units(r.Name) {
			if u := (unit{name, counterpart}); counterpart != "" && p.node.enabled(name) && !slices.Contains(j.Services, u) {
				j.Services = append(j.Services, u)
			}
		}
	}
	for _, e := range j.Edited {
		p.plan.Keeps = append(p.plan.Keeps, "your edits to "+e.Path)
	}
	for _, u := range j.Services {
		p.plan.Keeps = append(p.plan.Keeps, u.Name+" enabled, as its counterpart in "+u.Counterpart)
	}
	rule, err := namingRule(p.node.files)
	if rule != "" {
		p.plan.Keeps = append(p.plan.Keeps, "the adapters' names, with "+NamingRule)
	}
	return err
}

// contested reports whether apt, given a bare name, could take another source's package for Debian's.
func (p *planner) contested(name string) bool {
	return p.inDebian(name) && slices.ContainsFunc(p.node.offered, func(r system.Package) bool { return r.Name == name })
}

// standsIn reports whether a vendor package substituted for this one. Unless apt is told to
// install it, apt may remove its reverse dependencies instead.
func (p *planner) standsIn(name string) bool { return p.vendor.Displaced[name] }
