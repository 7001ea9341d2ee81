package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"mofedeb/aptrepo"
	"mofedeb/internal/bundle"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/progress"
)

func suiteFlag(purpose string) cli.Flag {
	return &cli.StringFlag{
		Name: "suite", Usage: "the Debian release " + purpose + ", by its code `NAME`, such as bookworm",
		DefaultText: "the one that the bundle was made for", Action: notEmpty("suite"),
	}
}

// settleSuite takes a missing --suite from the bundles. It comes first, because a repository remembers its settings by suite.
func settleSuite(c *cli.Context, debian *debindex.Options, input bundle.Options, report *progress.Reporter) (err error) {
	if debian.Suite != "" {
		return nil
	}
	if input.AllowForeign {
		return usagef(c, "with --allow-foreign the bundle does not tell the nodes' Debian release, so --suite is required")
	}
	input.Architecture, input.CacheDir, input.Progress = debian.Architecture, debian.CacheDir, report
	for _, location := range c.Args().Slice() { // of a source and a binary bundle, only the second has a suite
		if debian.Suite, err = bundle.Suite(c.Context, location, input); !errors.As(err, new(bundle.NoSuiteError)) {
			break
		}
		input.SHA256 = "" // it is that of the first
	}
	report.Done()
	suites := suitesIn(c.Context, c.String("out"))
	present := strings.Join(suites, " and ")
	switch {
	case errors.As(err, new(bundle.NoSuiteError)) && present != "":
		return usagef(c, "%v (the repository has %s)", err, present)
	case errors.As(err, new(bundle.NoSuiteError)):
		return usagef(c, "%v", err)
	case err != nil:
		return err
	case present != "" && !slices.Contains(suites, debian.Suite):
		report.Warn("the bundle was made for %s, which is new to the repository; nodes that follow %s get nothing from this build", debian.Suite, present)
	default:
		report.Note("The bundle was made for Debian %s", debian.Suite)
	}
	return nil
}

// suitesIn returns none for what is no repository. The build reports a damaged one.
func suitesIn(ctx context.Context, dir string) (suites []string) {
	if dir == "" {
		return nil
	}
	repository, err := aptrepo.Open(ctx, dir, aptrepo.Options{})
	if err != nil {
		return nil
	}
	defer repository.Close()
	for _, release := range repository.Releases() {
		suites = append(suites, release.Suite)
	}
	slices.Sort(suites)
	return slices.Compact(suites)
}
