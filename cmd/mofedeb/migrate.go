package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/node/migrate"
	"mofedeb/internal/plaintext"
)

func migrateCommand() *cli.Command {
	return &cli.Command{
		Name:  "migrate",
		Usage: "move this node from the vendor's packages to Debian's and ours",
		Description: "Prints the one apt transaction that returns Debian's own packages, puts ours in place of the vendor's, " +
			"and reinstalls what apt's history shows was lost. Add the repository to apt's sources and run apt-get update first.",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "apply", Usage: "run the transaction, without further questions", DisableDefaultText: true},
			&cli.StringSliceFlag{Name: "exclude", Usage: "do not install packages that match `GLOB`, unless another needs them"},
			jsonFlag(),
		},
		Action: runMigrate,
	}
}

func runMigrate(c *cli.Context) error {
	if err := expect(c, 0); err != nil {
		return err
	}
	exclude, err := packageGlobs(c, "exclude")
	if err != nil {
		return err
	}
	plan, err := migrate.Prepare(c.Context, migrate.Options{Exclude: exclude})
	if err != nil {
		return err
	}
	if c.Bool("json") {
		err = printJSON(c, plan)
	} else {
		printMigration(c.App.Writer, plan)
	}
	if err != nil || plan.Command == nil {
		return err
	}
	if !c.Bool("apply") {
		fmt.Fprintln(c.App.ErrWriter, "\nNothing was changed. Run this command again with --apply.")
		return nil
	}
	if err := plan.Apply(c.Context, plaintext.RawWriter(c.App.ErrWriter)); err != nil {
		return err
	}
	fmt.Fprintln(c.App.ErrWriter, "\nThe node is migrated. Reboot if the kernel driver changed, then run mofedeb doctor.")
	return nil
}

func printMigration(w io.Writer, plan *migrate.Plan) {
	if plan.Resumed {
		fmt.Fprintln(w, "A migration was interrupted. This finishes it.")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, step := range plan.Steps {
		versions := step.From + step.To
		if step.From != "" && step.To != "" {
			versions = step.From + " -> " + step.To
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", step.Action, step.Package, versions, step.Reason)
	}
	table.Flush()
	if plan.Command == nil {
		fmt.Fprintln(w, "Nothing to migrate: this node has none of the vendor's packages to replace, and none of Debian's to reinstall.")
	} else {
		fmt.Fprintf(w, "\n%s\n", strings.Join(plan.Command, " "))
	}
	if len(plan.Keeps) > 0 {
		fmt.Fprintf(w, "\n--apply also keeps:\n  %s\n", strings.Join(plan.Keeps, "\n  "))
	}
	if len(plan.Warnings) > 0 {
		fmt.Fprintf(w, "\nwarning: %s\n", strings.Join(plan.Warnings, "\nwarning: "))
	}
}
