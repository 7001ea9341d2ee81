package pipeline

import (
	"mofedeb/aptrepo"
	"mofedeb/internal/jobs/succession"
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
	if b.Sources {
		fitted.Plan = fitted.Plan.WithRoomForUploads()
	}
	if !present {
		for _, warning := range fitted.Warnings {
			b.Progress.Warn("%s", warning)
		}
		err = b.judgeRemovals(fitted.Gone, plan.LeftOut)
	}
	return planned{scanned: b, plan: fitted.Plan, gone: fitted.Gone, build: build, present: present}, err
}
