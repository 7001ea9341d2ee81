package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/jobs/sourcepkg"
)

func rebuildCommand() *cli.Command {
	return &cli.Command{
		Name:      "rebuild",
		Usage:     "make the debs of an unpacked source package; its debian/rules runs this",
		ArgsUsage: "DIR",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "write the debs into `DIR`"},
			&cli.StringFlag{Name: "target", Usage: "do only the work of one `TARGET` of debian/rules: build, binary, binary-arch or binary-indep"},
			jsonFlag(),
		},
		Action: func(c *cli.Context) error {
			if err := expect(c, 1, "out"); err != nil {
				return err
			}
			target := sourcepkg.Target(c.String("target"))
			if !slices.Contains([]sourcepkg.Target{"", sourcepkg.Build, sourcepkg.Binary, sourcepkg.BinaryArch, sourcepkg.BinaryIndep}, target) {
				return usagef(c, "--target %q: choose build, binary, binary-arch or binary-indep", target)
			}
			rebuilt, err := sourcepkg.Rebuild(c.Context, c.Args().First(), c.String("out"), target)
			switch {
			case err != nil:
				return err
			case c.Bool("json"):
				var report struct {
					*sourcepkg.Rebuilt
					Others []sourcepkg.Rebuilt `json:"others,omitempty"`
				}
				if len(rebuilt) > 0 {
					report.Rebuilt, report.Others = &rebuilt[0], rebuilt[1:]
				}
				return printJSON(c, report)
			}
			for _, deb := range rebuilt {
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
