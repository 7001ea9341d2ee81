package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/jobs/inspect"
	"mofedeb/internal/progress"
	"mofedeb/resolver"
)

func inspectCommand() *cli.Command {
	return &cli.Command{
		Name:        "inspect",
		Usage:       "show what a bundle holds, and what installing it untouched would break",
		ArgsUsage:   "BUNDLE",
		Description: "BUNDLE is anything that build takes, except a source bundle. What it would break is the expected answer, so the exit status is 0.",
		Flags: slices.Concat([]cli.Flag{
			suiteFlag("to compare with"),
			&cli.StringFlag{Name: "arch", Usage: "the `ARCHITECTURE` to compare with", DefaultText: "the bundle's"},
			&cli.StringSliceFlag{Name: "recipes", Usage: "read further recipes from `DIR`"},
			withFlag(), jsonFlag(),
		}, inputFlags(), debianFlags()),
		Action: runInspect,
	}
}

func runInspect(c *cli.Context) (err error) {
	if err := expect(c, 1); err != nil {
		return err
	}
	report := progress.New(c.App.ErrWriter)
	options := inspect.Options{
		Bundle: c.Args().First(), Debian: debianSource(c, report), RecipeDirs: c.StringSlice("recipes"), With: withPackages(c), Progress: report,
	}
	if options.Input, err = inputOptions(c); err != nil {
		return err
	}
	if options.Debian.CacheDir, err = cacheDir(); err != nil {
		return err
	}
	if err := settleSuite(c, &options.Debian, options.Input, report); err != nil {
		return err
	}
	result, err := inspect.Run(c.Context, options)
	report.Done()
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, result)
	}
	printHoldings(c.App.Writer, result)
	printImpact(c.App.Writer, result)
	return nil
}

func printHoldings(w io.Writer, report *inspect.Report) {
	signature := "unsigned"
	if report.Signer != "" {
		signature = "signed by " + report.Signer
	}
	fmt.Fprintf(w, "Release %s for %s (%s): %d packages, %s\n\n",
		report.Version, cmp.Or(report.Distribution, "an unnamed distribution"), report.Architecture, len(report.Packages), signature)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PACKAGE\tVERSION\tLICENCE\tA BUILD MAKES IT")
	for _, p := range report.Packages {
		outcome := p.Becomes
		if p.LeftOut != "" {
			outcome = "left out: " + p.LeftOut
		} else if p.Moved+p.Edited > 0 {
			outcome += fmt.Sprintf(" (files: %d moved, %d edited)", p.Moved, p.Edited)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", p.Name, p.Version, p.Licence.Name, outcome)
	}
	table.Flush()
	if len(report.Generated) > 0 {
		fmt.Fprintf(w, "\nA build adds %s.\n", strings.Join(report.Generated, ", "))
	}
	if len(report.Excluded) > 0 {
		fmt.Fprintf(w, "Excluded: %s.\n", strings.Join(report.Excluded, ", "))
	}
}

func printImpact(w io.Writer, report *inspect.Report) {
	headings := map[resolver.Kind]string{
		resolver.Installable: "these cannot be installed",
		resolver.Coexists:    "apt removes Debian's packages",
		resolver.Relations:   "these exclude Debian's packages",
		resolver.Libraries:   "libraries go missing, and apt cannot see it",
		resolver.Sonames:     "libraries are shadowed, and apt cannot see it",
		resolver.Paths:       "files overlap, and apt cannot see it",
		resolver.Superseded:  "these take the names of Debian's packages",
	}
	findings := report.Untouched.Findings
	if len(findings) == 0 {
		fmt.Fprintf(w, "\nInstalled untouched, it breaks nothing in %s that mofedeb can see.\n", report.Suite)
	}
	for i, finding := range findings {
		if i == 0 || findings[i-1].Kind != finding.Kind {
			fmt.Fprintf(w, "\nUntouched on %s, %s:\n", report.Suite, headings[finding.Kind])
		}
		fmt.Fprintf(w, "  %s\n", finding.Explanation)
		for _, chain := range finding.Chains {
			fmt.Fprintf(w, "      %s\n", chain)
		}
	}
	for _, note := range report.Untouched.Notes {
		fmt.Fprintf(w, "\nnote: %s\n", note)
	}
}
