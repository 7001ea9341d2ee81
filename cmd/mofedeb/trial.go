package main

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/jobs/trial"
	"mofedeb/internal/progress"
)

func trialCommand() *cli.Command {
	with := &cli.StringSliceFlag{Name: "with", Usage: "install the Debian packages `PKG,...` first", DefaultText: "those that the release was proved against"}
	return &cli.Command{
		Name:      "trial",
		Usage:     "install, run, upgrade and purge a release in throw-away roots",
		ArgsUsage: "DIR",
		Description: "The vendor's code runs with no network, and nothing is installed on this machine. " +
			"The result is stored with the release if the repository's key is at hand. The exit status is 1 if a check failed.",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "suite", Usage: "the Debian release, by its code `NAME`, such as bookworm (required)"},
			&cli.StringFlag{Name: "release", Usage: "try this upstream `VERSION` or series", DefaultText: "the newest"},
			&cli.StringFlag{Name: "bundle", TakesFile: true, Usage: "also run the untouched packages of `BUNDLE`, and fail only what the repack broke"},
			with, unsetFlag(trial.Remembered()),
		}, scopeFlags(""), []cli.Flag{
			&cli.BoolFlag{Name: "no-store", Usage: "leave the repository as it is", DisableDefaultText: true},
			jsonFlag(),
		}, named(inputFlags(), "sha256", "vendor-key", "vendor-url", "cache-limit"), named(debianFlags(), "mirror", "apt-source", "no-contents"), keyFlags()),
		Action: runTrial,
	}
}

// named picks some flags of a set.
func named(flags []cli.Flag, names ...string) []cli.Flag {
	return slices.DeleteFunc(flags, func(flag cli.Flag) bool { return !slices.Contains(names, flag.Names()[0]) })
}

// scopeFlags say how far a trial goes. Under build their names have a prefix.
func scopeFlags(prefix string) []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: prefix + "kernel", Usage: "also compile the driver for `KERNEL`: a release as uname -r prints it, or a flavour such as amd64 for its current one"},
		&cli.BoolFlag{Name: prefix + "boot", Usage: "also boot the root under qemu and systemd", DisableDefaultText: true},
		&cli.BoolFlag{Name: prefix + "traffic", Usage: "also move RDMA traffic with perftest and MPI, over soft-RoCE under qemu", DisableDefaultText: true},
		&cli.StringFlag{Name: "keep-roots", TakesFile: true, Usage: "copy the trial's roots to the new directory `DIR`, to look into them"},
	}
}

func trialScope(c *cli.Context, prefix string) (trial.Scope, error) {
	scope := trial.Scope{Kernel: c.String(prefix + "kernel"), Boot: c.Bool(prefix + "boot"), Traffic: c.Bool(prefix + "traffic"), KeepRoots: c.String("keep-roots")}
	if c.IsSet(prefix+"kernel") && !regexp.MustCompile(`^[a-z0-9][a-z0-9.+~-]*[a-z0-9]$`).MatchString(scope.Kernel) {
		return scope, usagef(c, "--%skernel: %q is neither a kernel release, such as 6.1.0-40-amd64, nor a flavour, such as amd64", prefix, scope.Kernel)
	}
	return scope, nil
}

func buildTrialFlags() []cli.Flag {
	const usage = "publish nothing unless the release passes a trial, in which it is compared with the untouched bundle"
	return append([]cli.Flag{&cli.BoolFlag{Name: "trial", Usage: usage, DisableDefaultText: true}}, scopeFlags("trial-")...)
}

// buildTrial is nil without --trial.
func buildTrial(c *cli.Context) (*trial.Scope, error) {
	scope, err := trialScope(c, "trial-")
	switch {
	case err != nil || c.Bool("trial"):
		return &scope, err
	case scope != trial.Scope{}:
		return nil, usagef(c, "--trial-kernel, --trial-boot, --trial-traffic and --keep-roots need --trial")
	}
	return nil, nil
}

func runTrial(c *cli.Context) error {
	if err := expect(c, 1, "suite"); err != nil {
		return err
	}
	report := progress.New(c.App.ErrWriter)
	options, published, err := trialOptions(c, report)
	if err != nil {
		return err
	}
	result, err := trial.RunPublished(c.Context, options, published)
	report.Done()
	if err != nil {
		return err
	}
	if c.Bool("json") {
		err = printJSON(c, map[string]any{"checks": result.Checks})
	} else {
		_, err = fmt.Fprintln(c.App.Writer, trial.Text(result.Checks)+trial.Verdict(result.Checks))
	}
	if err == nil && len(result.Failures()) > 0 {
		return errReported
	}
	return err
}

func trialOptions(c *cli.Context, report *progress.Reporter) (options trial.Options, published trial.Published, err error) {
	options = trial.Options{Debian: debianSource(c, report), With: withPackages(c), Progress: report}
	published = trial.Published{Dir: c.Args().First(), Release: c.String("release"), Bundle: c.String("bundle"), Named: namedFlags(c)}
	if c.IsSet("bundle") && published.Bundle == "" {
		return options, published, usagef(c, "--bundle is empty")
	}
	if options.Scope, err = trialScope(c, ""); err != nil {
		return options, published, err
	}
	if options.Debian.CacheDir, err = cacheDir(); err != nil {
		return options, published, err
	}
	if published.Input, err = inputOptions(c); err != nil || c.Bool("no-store") {
		return options, published, err
	}
	// A user with no key may try a repository, and needs none made.
	if keys, err := ownKeys(c); err != nil || len(keys) == 0 {
		report.Warn("the result will not be stored with the release; for that, pass the repository's key with --key")
		return options, published, err
	}
	published.Repository, err = repositoryOptions(c)
	return options, published, err
}
