package main

import (
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/jobs/check"
	"mofedeb/internal/progress"
	"mofedeb/resolver"
)

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:      "check",
		Usage:     "prove a repository against today's Debian, or against a node",
		ArgsUsage: "DIR",
		Flags: append(append(selectionFlags(),
			&cli.StringFlag{Name: "release", Usage: "only this upstream `VERSION` or series"},
			withFlag(),
			&cli.StringFlag{Name: "status", Usage: "keep all that a node's dpkg status `FILE` lists, in place of the build's --with"},
			unsetFlag(check.Remembered()), jsonFlag(),
		), debianFlags()...),
		Action: runCheck,
	}
}

func runCheck(c *cli.Context) error {
	if err := expect(c, 1); err != nil {
		return err
	}
	report := progress.New(c.App.ErrWriter)
	result, err := check.Run(c.Context, check.Options{
		Dir: c.Args().First(), Source: debianSource(c, report), Release: c.String("release"),
		With: withPackages(c), StatusFile: c.String("status"), Named: namedFlags(c), Progress: report,
	})
	report.Done()
	if err != nil {
		return err
	}
	if c.Bool("json") {
		err = printJSON(c, result)
	} else {
		for _, release := range result.Releases {
			fmt.Fprintf(c.App.Writer, "%s, %d packages\n", release.Build, release.Proof.Packages)
			printChecks(c.App.Writer, release.Proof)
		}
	}
	if err == nil && !result.OK {
		return errReported
	}
	return err
}

func printChecks(w io.Writer, proof *resolver.Proof) {
	for _, check := range proof.Checks {
		status, problems := "ok", ""
		for _, problem := range proof.Problems {
			if problem.Kind == check.Kind {
				status, problems = "FAILED", problems+"             "+problem.Explanation+"\n"
			}
		}
		if check.Skipped {
			status = "skipped"
		}
		fmt.Fprintf(w, "  %-8s %s\n%s", status, check.Claim, problems)
	}
	for _, note := range proof.Notes {
		fmt.Fprintf(w, "  %-8s %s\n", "note", note)
	}
}
