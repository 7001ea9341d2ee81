package pipeline

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"golang.org/x/sync/errgroup"

	"mofedeb/aptrepo"
	"mofedeb/internal/codec"
	"mofedeb/internal/jobs/manifest"
	"mofedeb/repack"
	"mofedeb/resolver"
)

// scanned holds the facts that a plan is made from.
type scanned struct {
	job
	inventory *repack.Inventory
	tarballs  map[string]repack.Tarball
	tool      []repack.Written // the mofedeb package, if there is one
}

// planned knows what each package becomes, and the revision.
type planned struct {
	scanned
	plan    *repack.Plan
	gone    []manifest.Gone
	build   aptrepo.Build
	present bool // the repository holds the result of this very plan
}

// written has a file for each package of the plan, in its order.
type written struct {
	planned
	packages []repack.Written
}

// scan reads the vendor's packages while Debian's indexes load.
func (b job) scan(ctx context.Context) (scanned, error) {
	b.Progress.Step("Scanning %d packages", len(b.bundle.Debs))
	var paths []string
	for _, vendor := range b.bundle.Debs {
		paths = append(paths, vendor.Path)
	}
	next := scanned{job: b}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if b.suite == nil {
			next.suite, err = resolver.Load(ctx, b.Debian)
		}
		return err
	})
	group.Go(func() (err error) {
		next.inventory, err = repack.Scan(ctx, paths, b.workDir, b.Progress.Advance)
		return err
	})
	group.Go(func() (err error) {
		next.tool, err = b.packageTool()
		return err
	})
	group.Go(func() (err error) {
		next.tarballs, err = b.describeTarballs()
		return err
	})
	err := group.Wait()
	return next, err
}

// repackOptions completes the user's options. The revision is not among them: it depends on the plan.
func (b job) repackOptions(refused map[string]string) repack.Options {
	options := b.Repack
	options.Release, options.Excluded, options.Time = b.release.Version, b.bundle.Excluded, b.Repository.Time
	options.Sources = b.sourceNames()
	options.LeaveOut = merged(b.restricted(), options.LeaveOut, refused)
	if b.forArchive() && options.Compression == "" {
		options.Compression = string(codec.XZ)
	}
	return options
}

func merged(all ...map[string]string) map[string]string {
	union := map[string]string{}
	for _, one := range all {
		maps.Copy(union, one)
	}
	return union
}

// plan decides what becomes of each package. Refused holds the reasons to leave some out.
func (b scanned) plan(ctx context.Context, refused map[string]string) (*repack.Plan, error) {
	options := b.repackOptions(refused)
	options.Tarballs = b.tarballs
	plan, err := repack.NewPlan(ctx, b.inventory, b.book, b.suite, options)
	if err != nil {
		return nil, err
	}
	return plan, b.judge(plan)
}

func (b planned) write(ctx context.Context) (written, error) {
	b.Progress.Step("Writing %d packages", len(b.plan.Packages))
	packages, err := b.inventory.Write(ctx, b.plan.Packages, b.workDir, b.Progress.Advance)
	return written{b, packages}, err
}

// judge refuses a plan that publishes nothing, or that falls short of Strict.
func (b job) judge(plan *repack.Plan) error {
	var faults, all []string
	repacked := 0
	for _, out := range plan.LeftOut {
		all = append(all, fmt.Sprintf("%s is left out: %s", out.Vendor, out.Reason))
		if !out.Intended {
			faults = append(faults, fmt.Sprintf("%s cannot be installed: %s; pass --exclude %[1]s", out.Vendor, out.Reason))
		}
	}
	for _, p := range plan.Packages {
		if p.Vendor == nil {
			continue
		}
		repacked++
		for _, change := range p.Changes {
			if change.Kind == repack.DroppedScript {
				faults = append(faults, fmt.Sprintf("no recipe accounts for the %s of %s; read it, and write one with scripts-reviewed", change.Subject, p.Vendor.Name))
			}
		}
	}
	switch {
	case repacked == 0:
		return fmt.Errorf("no package of the bundle is left to publish for %s:\n  %s", b.release.Suite, strings.Join(all, "\n  "))
	case b.Strict && len(faults) > 0:
		return fmt.Errorf("--strict refuses this build:\n  %s", strings.Join(faults, "\n  "))
	}
	return nil
}
