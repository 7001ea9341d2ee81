package install

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/apt"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/node/doctor"
	"mofedeb/internal/node/migrate"
)

// A Plan is what a job is about to do. It has no Steps if the node is as it should be.
type Plan struct {
	Title    string
	Steps    []Step
	Omitted  []Step // what the node goes without
	Warnings []string
}

// A Step is one line of a plan.
type Step struct{ Action, Subject, Reason string }

// installation is a plan with what it takes to carry it out.
type installation struct {
	shown     Plan
	origin    origin // as the node will reach it
	release   release
	wanted    map[string]string
	migration *migrate.Plan
	options   []string    // of apt-get install
	rehearsed transaction // the migration and the rest, as one
	keepNames bool
}

func (j *job) plan(ctx context.Context, from origin) (_ *installation, err error) {
	j.Progress.Step("Planning for this node")
	p := &installation{origin: from, options: []string{"install", "--allow-downgrades"}}
	if p.release, err = j.readRelease(ctx, from); err != nil {
		return nil, err
	}
	if from.draft != nil {
		p.origin.URL = aptrepo.DirectoryURL(localRepository)
	}
	if p.migration, err = migrate.Prepare(ctx, migrate.Options{AptOptions: j.apt.Options}); err != nil {
		return nil, err
	}
	c, err := j.newChooser(ctx, p)
	if err != nil {
		return nil, err
	}
	chosen, err := c.choose(j.record.Packages)
	if err != nil {
		return nil, err
	}
	p.wanted = chosen.wanted
	p.shown = Plan{Title: fmt.Sprintf("For %s on Debian %s (%s)", p.release, j.node.suite, j.node.architecture), Omitted: chosen.omitted, Warnings: p.migration.Warnings}
	if err := j.rehearse(ctx, p, c); err != nil {
		return nil, err
	}
	if p.keepNames = p.rehearsed.brings("rdma-core"); p.keepNames {
		if p.keepNames, err = migrate.NeedsNamingRule("/"); err != nil {
			return nil, err
		}
	}
	p.describe(j.node)
	return p, nil
}

func (j *job) newChooser(ctx context.Context, p *installation) (c chooser, err error) {
	c = chooser{release: p.release, has: func(name string) bool {
		_, installed := j.node.status.Find(name)
		return installed || slices.ContainsFunc(p.migration.Steps, func(s migrate.Step) bool { return s.Package == name && s.To != "" })
	}}
	if c.Needs, err = doctor.FindNeeds(ctx, ""); err != nil || c.Headers || !c.Peermem && len(j.record.Packages) == 0 {
		return c, err
	}
	for _, name := range []string{"linux-headers-" + c.Kernel, "linux-headers-" + flavour(c.Kernel)} {
		if version, err := j.apt.Candidate(ctx, name); err != nil {
			return c, err
		} else if version != "" {
			c.headers = append(c.headers, name)
		}
	}
	return c, nil
}

// rehearse has apt work out the migration and the chosen packages together.
func (j *job) rehearse(ctx context.Context, p *installation, c chooser) error {
	first := p.options
	if p.migration.Command != nil {
		first, p.options = p.migration.Command[1:], append(p.options, "--no-install-recommends") // as migrate has it
	}
	var avoided []string
	simulate := func() (err error) {
		// A torn package that the migration takes care of must not be named again, for another fate.
		rest := slices.DeleteFunc(arguments(j.node, p.release, p.wanted), func(arg string) bool {
			return slices.ContainsFunc(p.migration.Steps, func(s migrate.Step) bool { return s.Package == arg })
		})
		p.rehearsed.args = slices.Concat(first, rest)
		avoided, err = p.rehearsed.simulateWithoutVendors(ctx, j.apt.Client, j.node.suite)
		return err
	}
	err := simulate()
	if err == nil && p.rehearsed.brings(driverPackage) && len(c.headers) > 0 {
		for _, name := range c.headers {
			p.wanted[name] = "DKMS compiles the driver against these headers"
		}
		err = simulate()
	}
	if err != nil {
		return err
	}
	if len(avoided) > 0 && p.migration.Command == nil {
		p.warn("remove the vendor's repository from apt's sources, or the next upgrade replaces Debian's %s", strings.Join(avoided, ", "))
	}
	if slices.ContainsFunc(p.rehearsed.changes, func(c apt.Change) bool { return isDriver(c.Package) && c.From == "" }) && len(c.Losses) > 0 {
		p.warn("the kernel driver takes away %s", strings.Join(c.Losses, "; "))
	}
	lost := p.rehearsed.removes(func(c apt.Change) bool {
		return isOurs(c.Package, c.From) || slices.ContainsFunc(p.migration.Steps, func(s migrate.Step) bool { return s.Package == c.Package && s.Action == migrate.Remove })
	})
	if len(lost) > 0 {
		return fmt.Errorf("apt would remove %s, so nothing was changed; remove or upgrade that first, or choose other packages with --package", strings.Join(lost, ", "))
	}
	return nil
}

func (p *installation) warn(format string, args ...any) {
	p.shown.Warnings = append(p.shown.Warnings, fmt.Sprintf(format, args...))
}

func (p *installation) describe(n node) {
	steps := p.origin.steps()
	if n.interrupted || p.migration.Resumed {
		steps = append(steps, Step{"finish", "what dpkg was doing", "an earlier run was interrupted"})
	}
	reasons := map[string]string{}
	for _, c := range p.rehearsed.changes {
		switch {
		case c.From == c.To:
			reasons[c.Package] = "left unfinished"
		case c.To == "" && p.release.has(c.Package):
			reasons[c.Package] = "in conflict with what was chosen"
		case c.To == "":
			reasons[c.Package] = "not in " + p.release.String()
		case c.From != "" && isOurs(c.Package, c.To):
			reasons[c.Package] = "to " + p.release.String()
		}
	}
	for _, s := range p.migration.Steps {
		if reasons[s.Package] = s.Reason; strings.HasPrefix(s.Reason, "in place of ") {
			reasons[s.Package] = "in place of the vendor's" // one line for all of them
		}
	}
	maps.Copy(reasons, p.wanted)
	steps = append(steps, describe(p.rehearsed.changes, reasons, "a dependency")...)
	for _, kept := range p.migration.Keeps {
		steps = append(steps, Step{"keep", kept, "apt alone would lose that"})
	}
	if p.keepNames && p.migration.Command == nil {
		steps = append(steps, Step{"keep", "the adapters' names, with " + migrate.NamingRule, "Debian's rdma-core would rename them"})
	}
	p.shown.Steps = steps
	if p.origin.draft != nil {
		var unbuilt []Step
		for _, out := range p.origin.draft.result.LeftOut {
			unbuilt = addStep(unbuilt, Step{"leave out", out.Vendor, out.Reason})
		}
		for _, step := range unbuilt {
			step.Subject = "the vendor's " + step.Subject // the same plan may install Debian's
			p.shown.Omitted = append(p.shown.Omitted, step)
		}
	}
}

func (o origin) steps() (steps []Step) {
	if o.draft != nil && o.draft.isNew() {
		steps = append(steps, Step{"store", localRepository, fmt.Sprintf("the bundle's %d packages, repacked and proved", len(o.draft.result.Packages))})
	}
	if !holds(aptrepo.NodeKeyringFile, o.Keyring) {
		reason := "it is the one that you gave"
		if o.draft != nil {
			reason = "it was made on this node"
		}
		steps = append(steps, Step{"trust", "the key " + o.Signer + ", for this repository alone", reason})
	}
	if !holds(aptrepo.NodeSourcesFile, []byte(o.Sources(aptrepo.NodeKeyringFile))) {
		reason := "apt gets the packages from there"
		if url, distribution := followed(); url != "" && (url != o.URL || distribution != o.Distribution) {
			reason += ", and no longer from " + url + " " + distribution
		}
		steps = append(steps, Step{"follow", o.URL + " " + o.Distribution, reason})
	}
	return steps
}

// describe gives one line to the packages that share an action and a reason. Those with the usual reason come last.
func describe(changes []apt.Change, reasons map[string]string, usual string) (steps []Step) {
	order := []string{"remove", "downgrade", "upgrade", "configure", "install"}
	for _, c := range slices.SortedFunc(slices.Values(changes), func(a, b apt.Change) int { return cmp.Compare(a.Package, b.Package) }) {
		action := "install"
		switch {
		case c.To == "":
			action = "remove"
		case c.From != "":
			action = []string{"downgrade", "configure", "upgrade"}[cmp.Compare(control.CompareVersions(c.To, c.From), 0)+1]
		}
		steps = addStep(steps, Step{action, c.Package, cmp.Or(reasons[c.Package], usual)})
	}
	rank := func(s Step) int {
		if s.Reason == usual {
			return 2*slices.Index(order, s.Action) + 1
		}
		return 2 * slices.Index(order, s.Action)
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return rank(a) - rank(b) })
	return steps
}

func addStep(steps []Step, step Step) []Step {
	at := slices.IndexFunc(steps, func(s Step) bool { return s.Action == step.Action && s.Reason == step.Reason })
	if at < 0 {
		return append(steps, step)
	}
	steps[at].Subject += ", " + step.Subject
	return steps
}
