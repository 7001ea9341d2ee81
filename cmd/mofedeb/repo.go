package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"mofedeb/aptrepo"
)

func repoCommand() *cli.Command {
	return &cli.Command{
		Name:  "repo",
		Usage: "look after a repository",
		Subcommands: []*cli.Command{
			repoVerifyCommand(), repoListCommand(), repoDiffCommand(), repoRollbackCommand(),
			repoPruneCommand(), repoResignCommand(), repoServeCommand(), repoPullCommand(),
		},
	}
}

func repoVerifyCommand() *cli.Command {
	return &cli.Command{
		Name:      "verify",
		Usage:     "check the signature and every file",
		ArgsUsage: "DIR",
		Flags:     append(trustFlags("the repository's own keyring"), jsonFlag()),
		Action: func(c *cli.Context) error {
			if err := expect(c, 1); err != nil {
				return err
			}
			trusted, err := givenKeys(c)
			if err != nil {
				return err
			}
			result, err := aptrepo.Verify(c.Context, c.Args().First(), aptrepo.VerifyOptions{Trusted: trusted, Notify: notifier(c)})
			if err != nil {
				return err
			}
			switch {
			case c.Bool("json"):
				err = printJSON(c, result)
			case len(result.Problems) > 0:
				fmt.Fprintln(c.App.Writer, strings.Join(result.Problems, "\n"))
			default:
				fmt.Fprintf(c.App.Writer, "ok: %d files, %s, signed by %s\n", result.Files, megabytes(result.Bytes), result.Signer)
			}
			if len(result.Problems) > 0 {
				return errors.Join(err, fmt.Errorf("%s is not sound", c.Args().First()))
			}
			return err
		},
	}
}

func repoListCommand() *cli.Command {
	return &cli.Command{
		Name:      "list",
		Usage:     "list the releases, or the packages of one",
		ArgsUsage: "DIR [RELEASE]",
		Flags:     append(selectionFlags(), &cli.BoolFlag{Name: "all", Usage: "list pruned releases too", DisableDefaultText: true}, jsonFlag(), unusedKeyFlag()),
		Action: func(c *cli.Context) error {
			if c.NArg() < 1 || c.NArg() > 2 {
				return repoUsage(c)
			}
			repository, err := aptrepo.Open(c.Context, c.Args().First(), aptrepo.Options{})
			if err != nil {
				return err
			}
			defer repository.Close()
			if c.NArg() == 2 {
				return listPackages(c, repository)
			}
			releases, err := repository.Select(selection(c, ""))
			if err != nil {
				return err
			}
			releases = slices.DeleteFunc(releases, func(r aptrepo.Release) bool { return r.State == aptrepo.Pruned && !c.Bool("all") })
			if c.Bool("json") {
				return printJSON(c, map[string]any{"releases": releases})
			}
			table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "RELEASE\tREVISION\tSUITE\tARCH\tPUBLISHED\tSTATE")
			for _, r := range releases {
				state := string(r.State)
				if r.State == aptrepo.Offered {
					state += " in " + strings.Join(r.Distributions, ", ")
				}
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", r.Version, r.Revision, r.Suite, r.Architecture, r.Published.Format(time.DateOnly), state)
			}
			return table.Flush()
		},
	}
}

func selectionFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "suite", Usage: "only releases for the Debian `SUITE`"},
		&cli.StringFlag{Name: "arch", Usage: "only releases for the architecture `ARCH`"},
	}
}

func selection(c *cli.Context, release string) aptrepo.Selection {
	return aptrepo.Selection{Suite: c.String("suite"), Architecture: c.String("arch"), Release: release}
}

// unusedKeyFlag lets a script pass --key to every repo command alike.
func unusedKeyFlag() cli.Flag { return &cli.StringSliceFlag{Name: "key", Hidden: true} }

func repoUsage(c *cli.Context) error {
	return usagef(c, "expected %s, got %d arguments", c.Command.ArgsUsage, c.NArg())
}

func megabytes(size int64) string { return fmt.Sprintf("%.1f MB", float64(size)/1e6) }
