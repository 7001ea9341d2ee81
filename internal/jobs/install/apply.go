package install

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/apt"
	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/node/doctor"
	"mofedeb/internal/node/migrate"
)

// apply carries a plan out, and returns what became of the packages.
func (j *job) apply(ctx context.Context, p *installation) ([]apt.Change, error) {
	if err := j.record.write(); err != nil || len(p.shown.Steps) == 0 {
		return nil, err
	}
	if err := j.follow(ctx, p.origin); err != nil {
		return nil, err
	}
	if p.keepNames {
		if _, err := migrate.KeepAdapterNames("/"); err != nil {
			return nil, fmt.Errorf("cannot keep the adapters' names, so no package was changed: %w", err)
		}
	}
	if j.Progress.Done(); j.node.interrupted {
		apt.Recover(j.Log)
	}
	if err := p.migration.Apply(ctx, j.Log); err != nil {
		return nil, err
	}
	// What a migration brings back stays for good, so only now is it known what the node lacks.
	if err := j.reread(ctx); err != nil {
		return nil, err
	}
	t := transaction{args: slices.Concat(p.options, arguments(j.node, p.release, p.wanted))}
	if _, err := t.simulateWithoutVendors(ctx, apt.Client{}, j.node.suite); err != nil {
		return nil, err
	}
	approved := p.rehearsed.removed()
	if lost := t.removes(func(c apt.Change) bool { return slices.Contains(approved, c.Package) }); len(lost) > 0 {
		return nil, fmt.Errorf("apt would now also remove %s; run this command again, for a new plan", strings.Join(lost, ", "))
	}
	automatic, err := apt.Client{}.Automatic(ctx)
	if err != nil {
		return nil, err
	}
	if err := j.commit(t); err != nil {
		return nil, err
	}
	// apt takes each package that it is told to upgrade for one that the user wants.
	return p.rehearsed.changes, apt.MarkAutomatic(t.packages(func(c apt.Change) bool {
		return c.To != "" && p.wanted[c.Package] == "" && slices.Contains(automatic, c.Package)
	}))
}

// follow gives the node's own apt the repository that the rehearsal's had.
func (j *job) follow(ctx context.Context, from origin) error {
	if from.draft != nil {
		if err := from.draft.adopt(); err != nil {
			return err
		}
	}
	if err := put(aptrepo.NodeKeyringFile, from.Keyring, 0o644); err != nil {
		return err
	}
	if err := put(aptrepo.NodeSourcesFile, []byte(from.Sources(aptrepo.NodeKeyringFile)), 0o644); err != nil {
		return err
	}
	j.update(ctx, apt.Client{})
	return ctx.Err()
}

// reread follows a change to the node's packages.
func (j *job) reread(ctx context.Context) (err error) {
	if j.node, err = readNode(ctx); err != nil {
		return err
	}
	return j.apt.Reread(ctx)
}

func isDriver(name string) bool {
	return name == driverPackage || strings.HasPrefix(name, dkms.Prebuilt)
}

func conclude(ctx context.Context, changes []apt.Change) (Outcome, error) {
	report, err := doctor.Examine(ctx, doctor.Options{Env: os.Environ()})
	if err != nil {
		return Outcome{}, err
	}
	needs, err := doctor.FindNeeds(ctx, "")
	if err != nil {
		return Outcome{}, err
	}
	n, err := readNode(ctx)
	files, _ := os.ReadFile("/var/lib/dpkg/info/" + envPackage + ".list") // a node with only the driver has none
	return Outcome{report, nextSteps(n, needs, changes, aptrepo.PrefixIn(strings.Split(string(files), "\n")))}, err
}

func nextSteps(n node, needs doctor.Needs, changes []apt.Change, prefix string) (next []string) {
	changed := func(test func(apt.Change) bool) bool { return slices.ContainsFunc(changes, test) }
	if _, compiled := n.status.Find(driverPackage); compiled && needs.Enrol != "" {
		next = append(next, "Enrol the key that signed the driver, or Secure Boot refuses it: `mokutil --import "+needs.Enrol+"`, and confirm on the console at the next boot.")
	}
	if needs.Reboot || changed(func(c apt.Change) bool { return isDriver(c.Package) }) {
		next = append(next, "Reboot, since the kernel driver has changed. Then run `mofedeb doctor`.")
	} else if changed(func(c apt.Change) bool { return c.Package == envPackage && c.From == "" }) {
		next = append(next, "Log in again, to get the higher limit on locked memory.")
	}
	if _, present := n.status.Find(managerPackage); present && len(needs.Unmanaged) > 0 {
		next = append(next, "No subnet manager has configured "+strings.Join(needs.Unmanaged, ", ")+
			". Unless a switch or another node is to run one: `systemctl enable --now "+managerPackage+"`.")
	}
	if prefix != "" {
		next = append(next, "To get all of the vendor's commands on your PATH, before Debian's: `. "+prefix+"/env.sh`, or `mofed-run COMMAND` under sudo.")
	}
	return next
}
