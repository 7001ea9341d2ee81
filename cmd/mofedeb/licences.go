package main

import (
	"cmp"
	"fmt"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"mofedeb/aptrepo"
	"mofedeb/internal/jobs/manifest"
)

func licencesCommand() *cli.Command {
	return &cli.Command{
		Name:    "licences",
		Aliases: []string{"licenses"},
		Usage:   "list each package's licence, where that fact comes from, and whether it may be redistributed",
		Description: "RELEASE is an upstream version or series; by default the newest. The vendor's packages that the build left out are listed too. " +
			"An unknown licence counts as not redistributable. This is not legal advice.",
		ArgsUsage: "DIR [RELEASE]",
		Flags:     append(selectionFlags(), jsonFlag()),
		Action:    withRelease(runLicences),
	}
}

func runLicences(c *cli.Context, repository *aptrepo.Repository, release aptrepo.Release) error {
	entries, err := manifest.LicenceReport(repository, release)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, map[string]any{"release": release, "packages": entries})
	}
	table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PACKAGE\tREDISTRIBUTABLE\tLICENCE\tACCORDING TO")
	for _, entry := range entries {
		verdict := "no"
		if entry.Licence.Redistributable {
			verdict = "yes"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", cmp.Or(entry.Package, entry.Vendor+" (left out)"), verdict, entry.Licence.Name, entry.Licence.Source)
	}
	return table.Flush()
}
