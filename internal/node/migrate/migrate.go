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
)

// Options adjusts a plan.
type Options struct {
	Exclude []string // globs of packages not to install, unless another needs them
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
}

// Prepare plans the migration of this machine, and has apt rehearse it. It changes nothing.
func Prepare(ctx context.Context, options Options) (*Plan, error) {
	n, err := readNode(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := makePlan(ctx, n, options)
	if err != nil || plan.Command == nil {
		return plan, err
	}
	rehearsal, err := output(ctx, plan.Command[0], append([]string{"--simulate", "--yes"}, plan.Command[1:]...)...)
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

// Apply runs the transaction without questions. Edited configuration files are kept.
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
	unattended := []string{"--yes", "-o", "Dpkg::Options::=--force-confdef", "-o", "Dpkg::Options::=--force-confold"}
	// Not tied to ctx: killing apt halfway would leave the node worse off than it was.
	apt := exec.Command(p.Command[0], append(unattended, p.Command[1:]...)...)
	apt.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	apt.Stdout, apt.Stderr = log, log
	if err := apt.Run(); err != nil {
		return fmt.Errorf("apt-get failed (%w); mend what it reports above, run dpkg --configure -a, and migrate again", err)
	}
	return nil
}
