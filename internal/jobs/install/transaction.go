package install

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mofedeb/internal/debian/apt"
	"mofedeb/internal/node/vendorstack"
)

// A transaction is one run of apt-get.
type transaction struct {
	args    []string
	changes []apt.Change
}

// arguments name what apt has to do so that the node has the wanted packages, and all of ours are of one release.
func arguments(n node, r release, wanted map[string]string) (args []string) {
	names := slices.Collect(maps.Keys(wanted))
	for _, p := range n.status.Installed() {
		if isTorn(p) || isOurs(p.Name, p.Version) && r.has(p.Name) {
			names = append(names, p.Name)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		switch present, installed := n.status.Find(name); {
		case installed && !isTorn(present) && (!r.has(name) || present.Version == r[name].Version):
		case r.has(name):
			args = append(args, name+"="+r[name].Version)
		case installed && isOurs(name, present.Version):
			args = append(args, name+"-") // torn, and no longer to be had
		default:
			args = append(args, name)
		}
	}
	if n.interrupted {
		args = append(args, "--fix-broken", "--reinstall")
	}
	return args
}

func (t *transaction) simulate(ctx context.Context, client apt.Client) (err error) {
	if t.changes, err = client.Simulate(ctx, t.args...); err != nil {
		return fmt.Errorf("apt refuses the plan; check its sources, its pins and apt-mark showhold. It ended with %w", err)
	}
	return nil
}

// simulateWithoutVendors keeps a repository of the vendor's, among apt's sources, from supplying what ours need of Debian.
func (t *transaction) simulateWithoutVendors(ctx context.Context, client apt.Client, suite string) (avoided []string, err error) {
	if err = t.simulate(ctx, client); err != nil || len(t.vendors()) == 0 {
		return nil, err
	}
	avoided = t.vendors()
	t.args = append(t.args, "--target-release=/^"+suite+"(-updates|-security)?$/")
	if err = t.simulate(ctx, client); err == nil && len(t.vendors()) > 0 {
		err = fmt.Errorf("apt would install the vendor's own %s; remove the vendor's repository from apt's sources", strings.Join(t.vendors(), ", "))
	}
	return avoided, err
}

func (t *transaction) vendors() []string {
	stack := vendorstack.Find(nil, nil, nil)
	return t.packages(func(c apt.Change) bool { return c.To != "" && c.To != c.From && stack.Made(c.Package, c.To) })
}

func (t *transaction) packages(test func(apt.Change) bool) (names []string) {
	for _, c := range t.changes {
		if test(c) {
			names = append(names, c.Package)
		}
	}
	return names
}

func (t *transaction) brings(name string) bool {
	return len(t.packages(func(c apt.Change) bool { return c.Package == name && c.From == "" && c.To != "" })) > 0
}

func (t *transaction) removed() []string {
	return t.packages(func(c apt.Change) bool { return c.To == "" })
}

// removes returns the packages that go, less those that may.
func (t *transaction) removes(may func(apt.Change) bool) []string {
	return t.packages(func(c apt.Change) bool { return c.To == "" && !may(c) })
}

// commit records what the node lacked, and only then lets apt bring it.
func (j *job) commit(t transaction) error {
	j.record.note(j.node, t.changes)
	if err := j.record.write(); err != nil {
		return err
	}
	j.Progress.Done()
	if err := apt.Commit(j.Log, t.args...); err != nil {
		return fmt.Errorf("apt-get failed (%w); mend what it reports above, and run this command again", err)
	}
	return nil
}
