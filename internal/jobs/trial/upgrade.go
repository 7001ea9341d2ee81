package trial

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"mofedeb/internal/debian/system"
	"mofedeb/internal/finding"
)

const remedyMove = "Build the release again with this version of mofedeb. Until then, purge the packages on a node before you change its release."

// tryUpgrade moves a node's user space from the previous release to this one, and back as the manual says.
func (t *trial) tryUpgrade(ctx context.Context) (err error) {
	if t.Previous == nil || len(t.tried) == 0 {
		return nil
	}
	t.Progress.Step("Installing %s, to upgrade from it", t.Previous.Build)
	previous := planned(*t.Previous)
	first, err := t.plan(ctx, t.With, previousShelf, previous, previous.where((*member).userSpace).names())
	if err != nil {
		return err
	}
	second, err := t.plan(ctx, t.With, currentShelf, t.members, t.members.named(first.ours).names())
	if err != nil {
		return err
	}
	n, err := t.newNode(ctx, t.With, slices.Concat(first.debian, second.debian))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.keep(ctx, n, "upgraded", 0), n.root.Remove()) }()
	debian, err := n.state(ctx)
	if err != nil {
		return err
	}
	if output, err := n.run(ctx, offer(previousShelf)+aptInstall, first.ours...); err != nil || len(first.ours) == 0 {
		t.report.add(checkUpgrade, finding.Warn, "", "The previous release, %s, cannot be installed:%s", t.Previous.Build, dpkgsComplaint(output))
		return nil
	}
	old, err := n.state(ctx)
	if err != nil {
		return err
	}

	t.Progress.Step("Upgrading")
	fresh := tree{}
	for _, m := range t.members.named(first.ours) {
		for _, file := range m.files {
			if e, found := t.fresh[file.Path]; found {
				fresh[file.Path] = e
			}
		}
	}
	both := offer(previousShelf, currentShelf)
	if ok, err := t.move(ctx, n, move{checkUpgrade, "apt-get full-upgrade", both + "apt-get full-upgrade", old, previous, t.members, fresh}); !ok {
		return err
	}
	t.Progress.Step("Going back")
	// The pin downgrades only installed packages, so those that the upgrade removed are installed again by name.
	back := both + t.Previous.PinInstructions()
	if dropped := except(first.ours, t.members.names()); len(dropped) > 0 {
		back += "apt-get install " + strings.Join(dropped, " ")
	}
	_, err = t.move(ctx, n, move{checkDowngrade, "the pin and apt full-upgrade --allow-downgrades", back, old, t.members, previous, old.tree.without(debian.tree)})
	return err
}

// A state is a node's files, and the version of each installed package.
type state struct {
	tree     tree
	versions map[string]string
}

func (n node) state(ctx context.Context) (s state, err error) {
	if s.tree, err = n.tree(ctx); err != nil {
		return s, err
	}
	text, err := n.run(ctx, `cat "$1"`, system.StatusFile)
	if err != nil {
		return s, err
	}
	status, err := system.ParseStatus(text)
	s.versions = map[string]string{}
	for _, p := range status.Installed() {
		s.versions[p.Name] = p.Control.Get("Version")
	}
	return s, err
}

// A move takes a node from one release to another.
type move struct {
	check        checkID
	name, script string
	// start is the node with the previous release. It must keep each of those packages that the target has.
	start    state
	from, to members
	// want holds paths as the target's own installation leaves them.
	want tree
}

// move reports whether the node has arrived.
func (t *trial) move(ctx context.Context, n node, m move) (bool, error) {
	if output, err := n.run(ctx, m.script); err != nil {
		t.report.add(m.check, finding.Fail, remedyMove, "%s fails:%s", m.name, dpkgsComplaint(output))
		return false, nil
	}
	now, err := n.state(ctx)
	if err != nil {
		return false, err
	}
	faults, dropped := m.compareVersions(now.versions)
	for _, path := range m.want.differences(now.tree) {
		faults = append(faults, m.want.describeChange(path, now.tree))
	}
	if present := m.to.where(func(p *member) bool { return now.versions[p.Name] != "" }); len(present) > 0 {
		faults = append(faults, n.verify(ctx, present.names()...)...)
	}
	if len(faults) > 0 {
		t.report.add(m.check, finding.Fail, remedyMove, "After %s:%s", m.name, quoted(faults))
		return false, nil
	}
	if len(dropped) > 0 {
		t.report.add(m.check, finding.Warn, "", "%s removes what this release lacks: %s.", m.name, strings.Join(dropped, ", "))
	}
	t.report.count(m.check, 1)
	return true, nil
}

func (m move) compareVersions(now map[string]string) (faults, dropped []string) {
	for _, name := range slices.Sorted(maps.Keys(m.start.versions)) {
		want := m.start.versions[name]
		if target := m.to.named([]string{name}); len(target) > 0 {
			want = target[0].Version
		} else if len(m.from.named([]string{name})) > 0 {
			if now[name] == "" {
				dropped = append(dropped, name)
			}
			continue
		}
		if now[name] == "" {
			faults = append(faults, name+" is removed")
		} else if now[name] != want {
			faults = append(faults, name+" is at "+now[name]+", not "+want)
		}
	}
	return faults, dropped
}
