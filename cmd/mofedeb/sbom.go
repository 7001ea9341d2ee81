package main

import (
	"github.com/urfave/cli/v2"

	"mofedeb/aptrepo"
	"mofedeb/internal/jobs/sbom"
)

func sbomCommand() *cli.Command {
	return &cli.Command{
		Name:  "sbom",
		Usage: "print a release's bill of materials as CycloneDX JSON",
		Description: "RELEASE is an upstream version or series; by default the newest. " +
			"Each package comes with its purl, hash and licence, and the vendor's package that it was made from.",
		ArgsUsage: "DIR [RELEASE]",
		Flags:     append(selectionFlags(), unusedKeyFlag()),
		Action: withRelease(func(c *cli.Context, repository *aptrepo.Repository, release aptrepo.Release) error {
			return sbom.Write(c.App.Writer, repository, release)
		}),
	}
}

// withRelease makes the action of a command that reads the release which DIR [RELEASE] name.
func withRelease(use func(*cli.Context, *aptrepo.Repository, aptrepo.Release) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.NArg() < 1 || c.NArg() > 2 {
			return repoUsage(c)
		}
		repository, err := aptrepo.Open(c.Context, c.Args().First(), aptrepo.Options{})
		if err != nil {
			return err
		}
		defer repository.Close()
		releases, err := repository.Candidates(selection(c, c.Args().Get(1)))
		if err != nil {
			return err
		}
		return use(c, repository, releases[0])
	}
}
