package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"mofedeb/aptrepo"
)

func repoDiffCommand() *cli.Command {
	return &cli.Command{
		Name:        "diff",
		Usage:       "compare two releases: packages, versions and the vendor's scripts",
		Description: "FROM and TO are upstream versions or series. Without them the two newest releases are compared.",
		ArgsUsage:   "DIR [FROM TO]",
		Flags:       append(selectionFlags(), jsonFlag(), unusedKeyFlag()),
		Action: func(c *cli.Context) error {
			if c.NArg() != 1 && c.NArg() != 3 {
				return repoUsage(c)
			}
			repository, err := aptrepo.Open(c.Context, c.Args().First(), aptrepo.Options{})
			if err != nil {
				return err
			}
			defer repository.Close()
			from, to, err := repository.Pair(selection(c, c.Args().Get(1)), selection(c, c.Args().Get(2)))
			if err != nil {
				return err
			}
			changes, err := repository.Diff(from, to)
			if err != nil {
				return err
			}
			if c.Bool("json") {
				return printJSON(c, map[string]any{"from": from, "to": to, "changes": changes})
			}
			return printChanges(c, from, to, changes)
		},
	}
}

func printChanges(c *cli.Context, from, to aptrepo.Build, changes []aptrepo.Change) error {
	fmt.Fprintf(c.App.Writer, "from %s\nto   %s\n", from, to)
	table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	counts := map[string]int{}
	for _, change := range changes {
		kind, versions := "changed", change.From+" -> "+change.To
		switch {
		case change.From == "":
			kind, versions = "added", change.To
		case change.To == "":
			kind, versions = "removed", change.From
		case change.Rebuilt:
			kind = "rebuilt"
		}
		var scripts []string
		for _, name := range slices.Sorted(maps.Keys(change.Scripts)) {
			scripts = append(scripts, name+" "+change.Scripts[name])
		}
		if len(scripts) > 0 {
			versions += "  (vendor's " + strings.Join(scripts, ", ") + ")"
			counts["scripts"]++
		}
		counts[kind]++
		fmt.Fprintf(table, "%s\t%s\t%s\n", kind, change.Package, versions)
	}
	fmt.Fprintf(table, "%d added, %d removed, %d changed, %d rebuilt at the same vendor version; %d with other vendor scripts\n",
		counts["added"], counts["removed"], counts["changed"], counts["rebuilt"], counts["scripts"])
	return table.Flush()
}

func listPackages(c *cli.Context, repository *aptrepo.Repository) error {
	releases, err := repository.Candidates(selection(c, c.Args().Get(1)))
	if err != nil {
		return err
	}
	rows, err := repository.List(releases[0].Build)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, map[string]any{"release": releases[0], "packages": rows})
	}
	table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PACKAGE\tVERSION\tLICENCE")
	for _, r := range rows {
		if !r.Redistributable {
			r.Licence += " (not redistributable)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", r.Name, r.Version, r.Licence)
	}
	return table.Flush()
}
