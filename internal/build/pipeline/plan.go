package pipeline

import (
	"context"
	"fmt"
	"strings"

	"mofedeb/repack"
)

// plan makes the plan, with the revision that the repository gives to it.
// present is true if the repository holds the result of this very plan.
func (b *build) plan(ctx context.Context) (plan *repack.Plan, present bool, err error) {
	b.Progress.Step("Planning for Debian %s (%s)", b.release.Suite, b.release.Architecture)
	// The fingerprint must not depend on the revision, which depends on it.
	b.Repack.Revision = "1"
	if plan, err = repack.NewPlan(ctx, b.inventory, b.book, b.suite, b.Repack); err != nil {
		return nil, false, err
	}
	if err := b.judge(plan); err != nil {
		return nil, false, err
	}
	b.release.Fingerprint = digest(b.inputs(), plan.Packages)
	if b.release.Revision, present, err = b.repository.NextRevision(b.release); err != nil || b.release.Revision == b.Repack.Revision {
		return plan, present, err
	}
	b.Repack.Revision = b.release.Revision
	plan, err = repack.NewPlan(ctx, b.inventory, b.book, b.suite, b.Repack)
	return plan, present, err
}

// judge refuses a plan that publishes nothing, or that falls short of Strict.
func (b *build) judge(plan *repack.Plan) error {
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

// isExplained reports whether an error about a full disk says so in words already.
func isExplained(err error) bool { return strings.Contains(err.Error(), "full") }
