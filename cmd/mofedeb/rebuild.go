package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/build/pipeline"
)

func rebuildCommand() *cli.Command {
	return &cli.Command{
		Name:      "rebuild",
		Usage:     "make the deb of an unpacked source package; its debian/rules runs this",
		ArgsUsage: "DIR",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "write the deb into `DIR`"},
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
			case rebuilt.Identical:
				fmt.Fprintf(c.App.Writer, "%s is identical to the published package.\n", rebuilt.Path)
			default:
				fmt.Fprintf(c.App.Writer, "%s differs from the published package: the source was edited, or mofedeb or patchelf is another version.\n", rebuilt.Path)
			}
			return nil
		},
	}
}
