package pipeline

import (
	"fmt"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/jobs/succession"
	"mofedeb/internal/plaintext"
	"mofedeb/repack"
)

// revise returns the build that a plan's fingerprint stands for, and whether the repository holds it.
func (b job) revise(fingerprint string) (build aptrepo.Build, present bool, err error) {
	build = b.release
	build.Fingerprint = fingerprint
	return succession.NextBuild(b.repository, build)
}

// succeed gives a plan its place among the published builds. The fingerprint is taken before
// that, so that a release is not published again only because others have joined it.
func (b scanned) succeed(plan *repack.Plan) (planned, error) {
	build, present, err := b.revise(digest(b.identity(), plan.Packages))
	if err != nil {
		return planned{}, err
	}
	fitted, err := succession.Fit(plan, b.suite, b.repository, build)
	if err != nil {
		return planned{}, err
	}
	if !present {
		for _, warning := range fitted.Warnings {
			b.Progress.Warn("%s", warning)
		}
		err = b.judgeRemovals(fitted.Gone)
	}
	return planned{scanned: b, plan: fitted.Plan, gone: fitted.Gone, build: build, present: present}, err
}

// judgeRemovals refuses, under Strict, a build whose upgrade would take packages off the nodes.
func (o Options) judgeRemovals(gone []manifest.Gone) error {
	var faults []string
	for _, p := range gone {
		if p.Heirs == "" && !plaintext.MatchAny(o.AllowRemoval, p.Package, p.Vendor) {
			faults = append(faults, fmt.Sprintf("%s is in %s but not in this build, so apt full-upgrade would remove it; pass --allow-removal %[1]s", p.Package, p.LastIn))
		}
	}
	if o.Strict && len(faults) > 0 {
		return fmt.Errorf("--strict refuses this build:\n  %s", strings.Join(faults, "\n  "))
	}
	return nil
}
