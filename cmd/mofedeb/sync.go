package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/internal/jobs/releasesync"
	"mofedeb/internal/progress"
)

func syncCommand() *cli.Command {
	return &cli.Command{
		Name:  "sync",
		Usage: "build and publish the upstream releases that are not yet in the repository",
		Description: "It records the hashes of its input in a lock file, and prints a summary in Markdown. " +
			"One release that fails does not stop the others. With nothing new it changes nothing. " +
			"With the setting modules, it also compiles the driver for each current kernel that lacks it.",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "config", TakesFile: true, Usage: "the `FILE` that says which releases to follow"},
			&cli.BoolFlag{Name: "dry-run", Usage: "only say which releases and modules are missing", DisableDefaultText: true},
			vendorURLFlag(), cacheLimitFlag(),
		}, repositoryFlags(), remoteFlags()),
		Action: runSync,
	}
}

func runSync(c *cli.Context) error {
	if err := expect(c, 0, "config"); err != nil {
		return err
	}
	options, err := syncOptions(c)
	if err != nil {
		return err
	}
	report, err := releasesync.Run(c.Context, options)
	options.Progress.Done()
	if err != nil {
		return remoteError(c, err)
	}
	if c.Bool("json") {
		err = printJSON(c, report)
	} else {
		fmt.Fprint(c.App.Writer, report.Markdown())
	}
	if err == nil && report.Failures() > 0 {
		return errReported
	}
	return err
}

func syncOptions(c *cli.Context) (options releasesync.Options, err error) {
	config, err := releasesync.ReadConfig(c.String("config"))
	if err != nil {
		return options, err
	}
	if config.VendorURL == "" || c.IsSet("vendor-url") {
		config.VendorURL = c.String("vendor-url")
	}
	options = releasesync.Options{
		Config: config, Remote: remoteOptions(c), DryRun: c.Bool("dry-run"), Tool: toolOptions(""),
		CacheLimit: cacheLimit(c), Progress: progress.New(c.App.ErrWriter), Build: pipeline.Build, Modules: prebuilt.BuildMissing,
	}
	if options.CacheDir, err = cacheDir(); err != nil {
		return options, err
	}
	if !options.DryRun {
		options.Repository, err = repositoryOptions(c, config.Keys...)
		return options, err
	}
	// A dry run writes nothing, so it needs no key and must not create one.
	if options.Remote.Trusted, err = ownKeys(c, config.Keys...); err != nil && len(config.Publish) > 0 {
		options.Progress.Warn("who signed the publish locations is not checked: %v", err)
	}
	return options, nil
}
