package trial

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"mofedeb/internal/debian/vm"
	"mofedeb/internal/finding"
)

// A round is packages of ours that can be installed together, and what apt brings of Debian's for them.
// A release takes several rounds only if its packages conflict with each other.
type round struct{ ours, debian []string }

// A simulation asks apt what installing some names would take. If apt refuses, it returns apt's words.
type simulation func(names []string) (r round, refusal string, err error)

// simulate lets use ask apt about a shelf, in a root that has the packages in with.
func (t *trial) simulate(ctx context.Context, with []string, from shelf, all members, use func(simulation) error) (err error) {
	n, err := t.newNode(ctx, with, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.root.Remove()) }()
	ours := all.names()
	return use(func(names []string) (r round, refusal string, err error) {
		ask := n.command(`apt-get -q --simulate --no-remove --with-source `+from.path()+`/Packages install -- "$@"`, names...)
		ask.Binds = append(ask.Binds, n.root.Archives()...)
		output, err := n.root.Output(ctx, ask)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 100 {
			return r, aptsComplaint(output), nil
		}
		for line := range strings.Lines(output) {
			switch fields := strings.Fields(line); {
			case len(fields) < 2 || fields[0] != "Inst":
			case slices.Contains(ours, fields[1]):
				r.ours = append(r.ours, fields[1])
			default:
				r.debian = append(r.debian, fields[1])
			}
		}
		return r, "", err
	})
}

// aptsComplaint quotes what apt would remove or cannot meet, and its errors.
func aptsComplaint(output string) string {
	var lines []string
	telling := false
	for _, line := range linesOf(output) {
		if !strings.HasPrefix(line, " ") {
			telling = strings.Contains(line, "REMOVED") || strings.Contains(line, "unmet dependencies") || strings.HasPrefix(line, "E:")
		}
		if telling {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return lastWords(output)
	}
	return quoted(lines)
}

// system names what the scope needs of Debian.
func (t *trial) system() (names []string) {
	flavour := t.Architecture
	if t.Kernel != "" {
		flavour, names = t.Kernel, []string{"linux-headers-" + t.Kernel}
	}
	if t.Boot {
		names = slices.Concat(names, vm.Packages(), []string{"linux-image-" + flavour})
	}
	return names
}

func (t *trial) planRounds(ctx context.Context) (rounds []round, err error) {
	t.Progress.Step("Preparing a %s root%s", t.Suite, strings.TrimSuffix(" with "+strings.Join(t.With, ", "), " with "))
	wanted := t.members.where(func(m *member) bool { return m.userSpace() || t.Kernel != "" })
	err = t.simulate(ctx, t.With, currentShelf, t.members, func(ask simulation) error {
		if system := t.system(); len(system) > 0 {
			if _, refusal, err := ask(system); err != nil {
				return err
			} else if refusal != "" {
				return fmt.Errorf("%s cannot install %s; name a kernel that it has, such as %s:%s", t.Suite, strings.Join(system, " "), t.Architecture, refusal)
			}
		}
		for pending := wanted.names(); len(pending) > 0; {
			next, refusals, err := gather(ask, t.system(), pending)
			if err != nil {
				return err
			}
			if len(next.ours) == 0 {
				for _, name := range pending {
					t.report.add(checkInstall, finding.Fail, remedyRecipe, "%s: apt-get install --no-remove refuses it:%s", name, refusals[name])
				}
				break
			}
			rounds = append(rounds, next)
			pending = slices.DeleteFunc(pending, func(name string) bool { return slices.Contains(next.ours, name) })
		}
		return nil
	})
	return rounds, err
}

// gather adds to fixed as many candidates as apt can install together. It bisects a refused list, to call apt only a few times.
func gather(ask simulation, fixed, candidates []string) (taken round, refusals map[string]string, err error) {
	refusals = map[string]string{}
	for queue := [][]string{candidates}; len(queue) > 0; queue = queue[1:] {
		names := queue[0]
		r, refusal, err := ask(slices.Concat(fixed, names))
		switch {
		case err != nil:
			return round{}, nil, err
		case refusal == "":
			taken, fixed = r, slices.Concat(fixed, names)
		case len(names) == 1:
			refusals[names[0]] = refusal
		default:
			queue = append(queue, names[:len(names)/2], names[len(names)/2:])
		}
	}
	return taken, refusals, nil
}

// plan returns the largest round of the names that apt finds.
func (t *trial) plan(ctx context.Context, with []string, from shelf, all members, names []string) (r round, err error) {
	if len(names) == 0 {
		return r, nil
	}
	err = t.simulate(ctx, with, from, all, func(ask simulation) (err error) {
		r, _, err = gather(ask, nil, names)
		return err
	})
	return r, err
}
