package trial

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"mofedeb/internal/finding"
)

const (
	// usersPath is root's on a stock system: nobody has opted in to the vendor's commands.
	usersPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

	commandLimit = 5 * time.Second
	// secondLimit is the time limit for retrying a command that timed out in only one root, which can happen on a busy machine.
	secondLimit = time.Minute
)

// commands lists a package's commands: its programs in each bin and sbin, and the links to them.
func (m *member) commands(installed tree) (files []string) {
	for _, file := range m.files {
		dir := path.Base(path.Dir(file.Path))
		if e := installed[file.Path]; (dir == "bin" || dir == "sbin") && (e.executable() || e.kind == symlink) {
			files = append(files, file.Path)
		}
	}
	return files
}

func (t *trial) runCommands(ctx context.Context, roots pair, e exercise) error {
	var probes []*probe
	for _, option := range []string{"--help", "--version"} {
		for _, m := range e.untried {
			for _, file := range m.commands(e.tree) {
				probes = append(probes, &probe{member: m, file: file, args: func(file string) []string { return []string{usersPath, file, option} }})
			}
		}
	}
	judge := commandJudge{external: e.installed.external(), moved: map[string]bool{}}
	for _, m := range t.members {
		for _, from := range m.moved {
			judge.moved[from] = !e.tree.has(from)
		}
	}
	t.Progress.Step("Running %d commands with --help and --version", len(probes)/2)
	if err := t.runAndConfirm(ctx, roots, probes, judge); err != nil {
		return err
	}
	t.report.count(checkCommands, len(probes)/2)

	// A command is reported once, however many of its options and links show the fault.
	reported := map[string]bool{}
	for _, p := range probes {
		v := judge.verdict(p.ours, p.vendor)
		key := fmt.Sprint(p.member.Name, path.Base(p.file), v.status)
		if v.status == finding.OK || reported[key] {
			continue
		}
		reported[key] = true
		remedy := ""
		if v.status == finding.Fail {
			remedy = t.remedy()
		}
		t.report.add(checkCommands, v.status, remedy, "%s: %s %s %s", p.member.Name, p.file, p.args(p.file)[2], v.story)
	}
	return nil
}

// runAndConfirm runs the commands in parallel, and then repeats each one whose outcome may have been due to chance.
func (t *trial) runAndConfirm(ctx context.Context, roots pair, probes []*probe, judge commandJudge) (err error) {
	unused, err := roots.fork(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unused.remove()) }()
	those := func(doubtful func(*probe) bool) []*probe {
		return slices.DeleteFunc(slices.Clone(probes), func(p *probe) bool { return !doubtful(p) })
	}
	if err := t.runProbes(ctx, roots, probes, sideBySide(commandLimit)); err != nil {
		return err
	}
	slow := those(func(p *probe) bool { return p.vendor.ran && p.ours.timedOut() != p.vendor.timedOut() })
	if err := t.runProbes(ctx, roots, slow, sideBySide(secondLimit)); err != nil {
		return err
	}
	// Commands share caches and lock files, so what one says can depend on which came first.
	failed := those(func(p *probe) bool {
		return !p.ours.ran || !p.ours.timedOut() && judge.verdict(p.ours, p.vendor).status == finding.Fail
	})
	return t.runProbes(ctx, unused, failed, pace{secondLimit, 1})
}
