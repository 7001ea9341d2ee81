// Package migrate rescues a node on which the vendor's installer or repository
// has been used. It plans one apt transaction that returns Debian's own
// packages, puts ours in place of the vendor's, and reinstalls what was lost.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"mofedeb/recipes"
)

// Options adjusts a plan.
type Options struct {
	Exclude []string // globs of packages not to install, unless another needs them
	// AptOptions point apt at other sources than the machine's, for a plan that is made before they are added.
	AptOptions []string
}

// Action is what happens to a package.
type Action string

// The actions of a plan.
const (
	Remove    Action = "remove"
	Downgrade Action = "downgrade"
	Upgrade   Action = "upgrade"
	Install   Action = "install"
)

// Step is the change to one package.
type Step struct {
	Action  Action `json:"action"`
	Package string `json:"package"`
	From    string `json:"from,omitempty"`
	To      string `json:"to,omitempty"`
	Reason  string `json:"reason"`
}

// Plan is one apt transaction.
type Plan struct {
	Steps    []Step   `json:"steps"`
	Command  []string `json:"command,omitempty"` // absent when there is nothing to do
	Warnings []string `json:"warnings,omitempty"`
	// Keeps says what Apply preserves, and Command alone would not.
	Keeps []string `json:"keeps,omitempty"`
	// Resumed is set if the plan finishes an interrupted migration.
	Resumed bool `json:"resumed,omitempty"`

	journal journal
	pin     string // the content of PinFile, if the node needs it
}

// Prepare plans the migration of this machine, and has apt rehearse it. It changes nothing.
func Prepare(ctx context.Context, options Options) (*Plan, error) {
	n, err := readNode(ctx, options.AptOptions)
	if err != nil {
		return nil, err
	}
	plan, err := makePlan(ctx, n, options)
	if err != nil || plan.Command == nil {
		return plan, err
	}
	rehearsal, err := output(ctx, plan.Command[0], slices.Concat(options.AptOptions, []string{"--simulate", "--yes"}, plan.Command[1:])...)
	if err != nil {
		return nil, fmt.Errorf("apt refuses the migration, so nothing was changed (check apt-mark showhold and apt's pins): %w\n%s", err, rehearsal)
	}
	return plan, plan.confirm(string(rehearsal))
}

// confirm stops a transaction in which apt would remove more than is planned.
func (p *Plan) confirm(rehearsal string) error {
	var unplanned []string
	for line := range strings.Lines(rehearsal) {
		words := strings.Fields(line)
		if len(words) > 1 && (words[0] == "Remv" || words[0] == "Purg") && !strings.Contains(rehearsal, "\nInst "+words[1]+" ") &&
			!slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Action == Remove && s.Package == words[1] }) {
			unplanned = append(unplanned, words[1])
		}
	}
	if len(unplanned) > 0 {
		return fmt.Errorf("apt would also remove %s, so nothing was changed; remove or upgrade that first", strings.Join(unplanned, ", "))
	}
	return nil
}

// Apply runs the transaction without questions. If it is killed, the next plan finishes the job.
func (p *Plan) Apply(ctx context.Context, log io.Writer) error {
	if p.Command == nil {
		return nil
	}
	if os.Geteuid() != 0 {
		return errors.New("only root can change packages; run the command again with sudo")
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if _, err := KeepAdapterNames("/"); err != nil {
		return fmt.Errorf("cannot keep the adapters' names, so no package was changed: %w", err)
	}
	if err := p.journal.write(); err != nil {
		return fmt.Errorf("cannot record the migration, so no package was changed: %w", err)
	}
	if p.pin != "" {
		if err := save(PinFile, []byte(p.pin), 0o644); err != nil {
			return err
		}
	}
	if p.Resumed {
		// apt waits for this after dpkg was killed. It may fail for want of the packages that apt is about to install.
		_ = run(log, "dpkg", "--force-confdef", "--force-confold", "--configure", "--pending")
	}
	unattended := []string{"--yes", "-o", "Dpkg::Options::=--force-confdef", "-o", "Dpkg::Options::=--force-confold"}
	if err := run(log, p.Command[0], append(unattended, p.Command[1:]...)...); err != nil {
		return fmt.Errorf("apt-get failed (%w); mend what it reports above, and run mofedeb migrate --apply again", err)
	}
	if err := p.journal.carry(context.WithoutCancel(ctx), log); err != nil {
		return fmt.Errorf("%w; mend that, and run mofedeb migrate --apply again", err)
	}
	return removeJournal()
}

// run is not tied to a context: killing apt halfway would leave the node worse off than it was.
func run(log io.Writer, name string, args ...string) error {
	command := exec.Command(name, args...)
	command.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	command.Stdout, command.Stderr = log, log
	return command.Run()
}

// carry gives the site's edits and enabled services to the packages that are now installed.
func (j *journal) carry(ctx context.Context, log io.Writer) error {
	n, err := readDpkg(ctx)
	if err != nil {
		return err
	}
	book, err := recipes.Load()
	if err != nil {
		return err
	}
	for _, e := range j.Edited {
		outcome, err := e.carry(book, n.installed)
		if err != nil {
			return fmt.Errorf("cannot keep your edits to %s: %w", e.Path, err)
		}
		fmt.Fprintln(log, outcome)
	}
	for _, u := range j.Services {
		fmt.Fprintln(log, u.carry(ctx, n))
	}
	return nil
}
