package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/maintscript"
	"mofedeb/internal/jobs/prebuilt"
)

// withRepository opens DIR for a change, or only to read it under --dry-run.
func withRepository(c *cli.Context, do func(*aptrepo.Repository) error) error {
	for _, flag := range []string{"suite", "arch"} {
		if err := notEmpty(flag)(c, c.String(flag)); c.IsSet(flag) && err != nil {
			return err
		}
	}
	// Read the repository first, so that a mistyped DIR fails before a passphrase is asked for or a default key is created.
	repository, err := aptrepo.Open(c.Context, c.Args().First(), aptrepo.Options{Keep: max(c.Int("keep"), 0)})
	if err == nil && !c.Bool("dry-run") {
		repository.Close()
		var options aptrepo.Options
		if options, err = repositoryOptions(c); err == nil {
			options.ReplaceKeys, options.DropKeys = c.Bool("replace-keys"), c.Command.Name == "resign"
			repository, err = aptrepo.Open(c.Context, c.Args().First(), options)
		}
	}
	if err != nil {
		return err
	}
	defer repository.Close()
	return do(repository)
}

func dryRunFlag() cli.Flag {
	return &cli.BoolFlag{Name: "dry-run", Usage: "say what would be done, and change nothing", DisableDefaultText: true}
}

func printBuilds(c *cli.Context, verb string, builds []aptrepo.Build) {
	for _, build := range builds {
		fmt.Fprintln(c.App.Writer, verb, build)
	}
}

func repoRollbackCommand() *cli.Command {
	return &cli.Command{
		Name:      "rollback",
		Usage:     "withdraw the last build, or all that are newer than one release",
		ArgsUsage: "DIR",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "to", Action: notEmpty("to"), Usage: "make `RELEASE`, an upstream version or a series, the newest again"}, dryRunFlag(),
		}, selectionFlags(), keyFlags()),
		Action: func(c *cli.Context) error {
			if c.NArg() != 1 {
				return usagef(c, "expected DIR, and perhaps --to RELEASE")
			}
			return withRepository(c, func(repository *aptrepo.Repository) error { return rollback(c, repository) })
		},
	}
}

func rollback(c *cli.Context, repository *aptrepo.Repository) error {
	builds, err := repository.PlanRollback(selection(c, c.String("to")))
	switch {
	case err != nil:
		return err
	case len(builds) == 0:
		fmt.Fprintf(c.App.Writer, "%s is the newest already\n", c.String("to"))
		return nil
	case c.Bool("dry-run"):
		printBuilds(c, "would withdraw", builds)
		return nil
	}
	if err := repository.Withdraw(c.Context, builds...); err != nil {
		return err
	}
	printBuilds(c, "withdrew", builds)
	for _, build := range slices.CompactFunc(builds, func(a, b aptrepo.Build) bool { return a.Suite == b.Suite && a.Architecture == b.Architecture }) {
		if left, err := repository.Offers(aptrepo.Selection{Suite: build.Suite, Architecture: build.Architecture}); err == nil {
			if err := printWayBack(c, repository, left[0].Build); err != nil {
				return err
			}
		}
	}
	return nil
}

func printWayBack(c *cli.Context, repository *aptrepo.Repository, build aptrepo.Build) error {
	way, err := prebuilt.PlanWayBack(repository, build)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.App.Writer, "\nThe newest is now %s. ", build)
	if len(way.Kernels) > 0 {
		fmt.Fprint(c.App.Writer, "It lacks prebuilt modules that nodes may have. First compile them for each kernel that is still installed:\n\n")
		for _, kernel := range way.Kernels {
			fmt.Fprintf(c.App.Writer, "mofedeb modules %s --suite %s --kernel %s\n", maintscript.Quote(c.Args().First()), build.Suite, kernel)
		}
		fmt.Fprintln(c.App.Writer)
	}
	fmt.Fprintf(c.App.Writer, "To take a node back to it, and hold it there until the pin is deleted:\n\n%s", way.Instructions)
	return nil
}

func repoPruneCommand() *cli.Command {
	return &cli.Command{
		Name:        "prune",
		Usage:       "delete the packages of releases that are no longer offered",
		Description: "A RELEASE, which is an upstream version or a series, is deleted even if it is offered, and no other is.",
		ArgsUsage:   "DIR [RELEASE]...",
		Flags:       slices.Concat([]cli.Flag{dryRunFlag()}, selectionFlags(), repositoryFlags()),
		Action: func(c *cli.Context) error {
			if c.NArg() < 1 || slices.Contains(c.Args().Slice(), "") {
				return repoUsage(c)
			}
			return withRepository(c, func(repository *aptrepo.Repository) error { return prune(c, repository) })
		},
	}
}

func prune(c *cli.Context, repository *aptrepo.Repository) error {
	names := c.Args().Tail()
	if len(names) == 0 {
		names = []string{""}
	}
	var builds []aptrepo.Build
	for _, name := range names {
		found, err := repository.PlanPrune(selection(c, name))
		if err != nil {
			return err
		}
		builds = append(builds, found...)
	}
	if c.Bool("dry-run") {
		printBuilds(c, "would prune", builds)
		return nil
	}
	freed, err := repository.Prune(c.Context, builds...)
	if err != nil {
		return err
	}
	printBuilds(c, "pruned", builds)
	fmt.Fprintln(c.App.Writer, "freed", megabytes(freed))
	return nil
}

func repoResignCommand() *cli.Command {
	return &cli.Command{
		Name:      "resign",
		Usage:     "write and sign the indexes again, with new keys or settings",
		ArgsUsage: "DIR",
		Flags: append(repositoryFlags(), unsetFlag(ownSettings()),
			&cli.BoolFlag{Name: "replace-keys", Usage: "go on although the nodes' key is lost or has expired; every node then needs the new keyring by hand", DisableDefaultText: true}),
		Action: func(c *cli.Context) error {
			if err := expect(c, 1); err != nil {
				return err
			}
			return withRepository(c, func(repository *aptrepo.Repository) error {
				if err := repository.Resign(c.Context); err != nil {
					return err
				}
				fmt.Fprintln(c.App.Writer, "signed by", strings.Join(repository.Fingerprints(), " and "))
				if c.Bool("replace-keys") {
					fmt.Fprintf(c.App.Writer, "Nodes refuse the repository until you copy %s to /usr/share/keyrings on each, with mode 0644.\n",
						filepath.Join(c.Args().First(), "mofedeb-archive-keyring.gpg"))
				}
				return nil
			})
		},
	}
}
