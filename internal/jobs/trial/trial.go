// Package trial installs, runs, upgrades and purges a release in throw-away roots, with the real tools as judges.
package trial

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"mofedeb/aptrepo"
	"mofedeb/internal/bundle"
	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/debian/vm"
	"mofedeb/internal/disk"
	"mofedeb/internal/progress"
	"mofedeb/repack"
)

// Scope is what the user asks of a trial beyond its usual checks.
type Scope struct {
	// Kernel is a release, or a flavour such as amd64 for the current one. The DKMS packages are compiled for it.
	Kernel string
	// Boot also starts the root under qemu and systemd.
	Boot bool
	// Traffic also boots a root with soft-RoCE, and moves RDMA traffic in it.
	Traffic bool
	// KeepRoots, if set, is a new directory that gets a copy of each root.
	KeepRoots string
}

// Options describe one trial.
type Options struct {
	Scope
	// Debian names the suite, the mirror, and the cache that holds the roots.
	Debian debindex.Options
	// With names the Debian packages that are installed first.
	With     []string
	Progress *progress.Reporter
}

// A Release is a build's packages, and how each was made.
type Release struct {
	aptrepo.Build
	Packages []aptrepo.Package
	Plans    []repack.PackagePlan
}

// A Subject is what is tried, and what it is compared with.
type Subject struct {
	Release
	// Previous is the release to upgrade from, or nil.
	Previous *Release
	// Vendor holds the untouched packages. Without them, each fault counts as the repack's.
	Vendor []bundle.Deb
}

type trial struct {
	Options
	Subject
	roots   *chroot.Store
	machine *machine
	work    string
	members members
	report  report
	// tried names the packages that an earlier round has run.
	tried map[string]bool
	// fresh holds each of our paths as a first installation leaves it.
	fresh tree
	// moved says how many packets each program has sent over soft-RoCE.
	moved []string
}

// Check says at once if this machine cannot try a release of an architecture.
func (o Scope) Check(architecture string) error {
	if architecture != runtime.GOARCH {
		return fmt.Errorf("a trial runs the release's programs, so one for %s needs an %[1]s machine", architecture)
	}
	if _, err := os.Lstat(o.KeepRoots); err == nil {
		return fmt.Errorf("%s exists; name a new directory for the roots", o.KeepRoots)
	}
	if o.Boot || o.Traffic {
		return vm.Available()
	}
	return nil
}

// Run tries a release. What is wrong with the release is in the result; the error is for a trial that could not run.
func Run(ctx context.Context, options Options, subject Subject) (*aptrepo.Trial, error) {
	if err := options.Check(subject.Architecture); err != nil {
		return nil, err
	}
	t := &trial{Options: options, Subject: subject, tried: map[string]bool{}, fresh: tree{}}
	var err error
	if t.roots, err = chroot.Open(ctx, t.Debian.CacheDir, t.Debian.Mirror, t.Debian.AptSources...); err != nil {
		return nil, err
	}
	work, err := disk.NewScratch(ctx, t.Debian.CacheDir)
	if err != nil {
		return nil, err
	}
	defer work.Close()
	t.work = work.Path
	t.machine = watchMachine(ctx, t.work, filepath.Join(t.Debian.CacheDir, "chroot"))
	defer t.machine.stop(nil)
	return t.machine.verdict(t.run(t.machine.ctx))
}

func (t *trial) run(ctx context.Context) (_ *aptrepo.Trial, err error) {
	t.Progress.Step("Reading the packages of %s", t.Build)
	if t.members, err = readMembers(ctx, t.Release, t.Progress); err != nil {
		return nil, err
	}
	if err := t.fillShelves(); err != nil {
		return nil, err
	}
	rounds, err := t.planRounds(ctx)
	if err != nil {
		return nil, err
	}
	for i, round := range rounds {
		if err := t.tryRound(ctx, round, i); err != nil {
			return nil, err
		}
	}
	if err := t.tryDebiansUsers(ctx); err != nil {
		return nil, err
	}
	if err := t.tryUpgrade(ctx); err != nil {
		return nil, err
	}
	return &aptrepo.Trial{With: slices.Clone(t.With), Kernel: t.Kernel, Boot: t.Boot, Traffic: t.Traffic, Compared: len(t.Vendor) > 0, Checks: t.report.checks(t.claims())}, nil
}

// tryRound runs the whole trial for one set of packages. It boots before the commands run, since they may change the root.
func (t *trial) tryRound(ctx context.Context, r round, number int) (err error) {
	t.Progress.Step("Installing %d packages of Debian's that ours need", len(r.debian))
	n, err := t.newNode(ctx, t.With, r.debian)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.root.Remove()) }()
	before, err := n.survey(ctx)
	if err != nil {
		return err
	}
	installed := t.install(ctx, n, t.members.named(r.ours))
	if len(installed) == 0 {
		return t.keep(ctx, n, "repacked", number)
	}
	after, err := n.survey(ctx)
	if err != nil {
		return err
	}
	for path, entry := range after.tree.without(before.tree) {
		t.fresh[path] = entry
	}
	t.compareDebian(ctx, n, before, after)
	untried := installed.where(func(m *member) bool { return !t.tried[m.Name] })
	for _, m := range untried {
		t.tried[m.Name] = true
	}
	modules := t.judgeModules(untried, after.tree)
	if err := t.boot(ctx, n, after.tree, modules); err != nil {
		return err
	}
	if err := t.exercise(ctx, n, exercise{installed, untried, before.tree, after.tree}, number); err != nil {
		return err
	}
	if err := t.keep(ctx, n, "repacked", number); err != nil {
		return err
	}
	return t.purge(ctx, n, installed, before.tree, after.tree)
}

// An exercise is the packages whose files are to be loaded and run, and the root's trees without and with them.
type exercise struct {
	installed, untried members
	debian, tree       tree
}

func (t *trial) exercise(ctx context.Context, n node, e exercise, number int) (err error) {
	vendor, err := t.vendorNode(ctx, e.installed)
	if err != nil {
		return err
	}
	if vendor != nil {
		defer func() { err = errors.Join(err, t.keep(ctx, *vendor, "untouched", number), vendor.root.Remove()) }()
	}
	if err := t.load(ctx, pair{n, vendor}, e); err != nil {
		return err
	}
	return t.runCommands(ctx, pair{n, vendor}, e)
}
