package main

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"mofedeb/cmd/mofedeb/internal/manual"
	"mofedeb/internal/disk"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/jobs/toolpkg"
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:        "completion",
		Usage:       "print the completion script for bash, zsh or fish",
		ArgsUsage:   "SHELL",
		Description: "The package and `make install` put these in place.",
		Action: func(c *cli.Context) error {
			if err := expect(c, 1); err != nil {
				return err
			}
			script, ok := manual.Completions(c.App)[c.Args().First()]
			if !ok {
				return usagef(c, "no completion for %q; choose bash, zsh or fish", c.Args().First())
			}
			_, err := io.WriteString(c.App.Writer, script)
			return err
		},
	}
}

// distCommand serves the Makefile.
func distCommand() *cli.Command {
	return &cli.Command{
		Name:   "dist",
		Usage:  "write mofedeb's own man page or package",
		Hidden: true,
		Subcommands: []*cli.Command{
			{Name: "man", Usage: "print the man page", Action: func(c *cli.Context) error {
				_, err := io.WriteString(c.App.Writer, toolManual().Man)
				return err
			}},
			{Name: "deb", Usage: "package an executable", ArgsUsage: "EXECUTABLE DIR", Action: writeToolPackage},
			{Name: "dsc", Usage: "add the changelog and the copyright file to a copy of the source", ArgsUsage: "DIR", Action: func(c *cli.Context) error {
				if err := expect(c, 1); err != nil {
					return err
				}
				return toolpkg.DocumentSource(c.Args().First())
			}},
		},
	}
}

func writeToolPackage(c *cli.Context) error {
	if err := expect(c, 2); err != nil {
		return err
	}
	pkg, err := toolpkg.New(toolpkg.Recipe{Executable: c.Args().Get(0), Manual: toolManual(), ForBuilding: true})
	if err != nil {
		return err
	}
	file := filepath.Join(c.Args().Get(1), pkg.FileName())
	if err := disk.StreamAtomic(file, 0o644, pkg.Write); err != nil {
		return err
	}
	_, err = fmt.Fprintln(c.App.Writer, file)
	return err
}

func toolFlag() cli.Flag {
	return &cli.StringFlag{Name: "tool", Usage: "publish the executable `FILE` as the mofedeb package", DefaultText: "this one, or mofedeb-ARCHITECTURE beside it"}
}

func toolOptions(executable string) pipeline.Tool {
	return pipeline.Tool{Executable: executable, Running: toolpkg.Running(), Manual: toolManual()}
}

// toolManual describes a fresh command line: the running one holds this run's values.
func toolManual() toolpkg.Manual {
	app := newApp(io.Discard, io.Discard)
	scripts := manual.Completions(app)
	return toolpkg.Manual{Man: manual.Man(app), Bash: scripts["bash"], Zsh: scripts["zsh"], Fish: scripts["fish"]}
}
