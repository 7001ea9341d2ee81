package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/jobs/sourcepkg"
)

func rebuildCommand() *cli.Command {
	return &cli.Command{
		Name:      "rebuild",
		Usage:     "make the debs of an unpacked source package; its debian/rules runs this",
		ArgsUsage: "DIR",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "write the debs into `DIR`"},
			jsonFlag(),
		},
		Action: func(c *cli.Context) error {
			if err := expect(c, 1, "out"); err != nil {
				return err
			}
			rebuilt, err := pipeline.Rebuild(c.Context, c.Args().First(), c.String("out"))
			switch {
			case err != nil:
				return err
			case c.Bool("json"):
				return printJSON(c, rebuilt)
			}
			for _, deb := range append([]sourcepkg.Rebuilt{rebuilt}, rebuilt.Others...) {
				if deb.Identical {
					fmt.Fprintf(c.App.Writer, "%s is identical to the published package.\n", deb.Path)
				} else {
					fmt.Fprintf(c.App.Writer, "%s differs from the published package: the source was edited or compiled again, or mofedeb or patchelf is another version.\n", deb.Path)
				}
			}
			return nil
		},
	}
}
