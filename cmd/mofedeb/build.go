package main

import (
	"regexp"
	"slices"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/buildinfo"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/plaintext"
	"mofedeb/internal/progress"
	"mofedeb/repack"
)

func buildCommand() *cli.Command {
	return &cli.Command{
		Name:      "build",
		Usage:     "turn a vendor bundle into a signed apt repository",
		ArgsUsage: "BUNDLE [BUNDLE]",
		Description: "BUNDLE is an MLNX_OFED tarball or ISO, a doca-host package, an unpacked tree, a directory of debs, a URL, " +
			"or a short name such as mofed:24.04-0.6.6.0. Nothing is published unless the proof passes. " +
			"A source bundle is compiled first, and can be given with the binary bundle of its release. " +
			"Building into a repository that exists adds a release to it, with the settings that the repository remembers for the suite unless a flag changes them.",
		Flags: slices.Concat([]cli.Flag{
			suiteFlag("to build for"),
			&cli.StringFlag{Name: "out", Usage: "the repository's `DIR`"},
			&cli.StringFlag{Name: "arch", Usage: "the `ARCHITECTURE` to build for", DefaultText: "the bundle's"},
			&cli.StringFlag{Name: "release", Usage: "publish it as the upstream `VERSION`, such as 24.10-1.1.4.0", DefaultText: "the bundle's"},
			&cli.BoolFlag{Name: "strict", Usage: "fail if a package cannot be installed or has gone since the previous build, or no recipe accounts for a vendor's script", DisableDefaultText: true},
			&cli.StringSliceFlag{Name: "allow-removal", Usage: "accept that an upgrade takes the packages that match `GLOB` off the nodes"},
			&cli.StringSliceFlag{Name: "recipes", Usage: "read further recipes from `DIR`"},
			&cli.StringFlag{Name: "prefix", DefaultText: repack.DefaultPrefix, Usage: "install the vendor's programs and libraries under `DIR`"},
			&cli.StringFlag{Name: "compression", Usage: "compress packages with `FORMAT`, zstd or xz", DefaultText: "zstd; xz with a prefix under /usr/lib"},
			&cli.StringFlag{Name: "maintainer", DefaultText: buildinfo.Maintainer, Usage: "the packages' maintainer, as `\"NAME <ADDRESS>\"`"},
			toolFlag(), withFlag(), unsetFlag(append(pipeline.Remembered(), ownSettings()...)), jsonFlag(),
		}, buildTrialFlags(), maintainerFlags(), inputFlags(), debianFlags(), repositoryFlags()),
		Action: runBuild,
	}
}

func runBuild(c *cli.Context) error {
	if err := expect(c, min(max(c.NArg(), 1), 2), "out"); err != nil {
		return err
	}
	report := progress.New(c.App.ErrWriter)
	options, err := buildOptions(c, report)
	if err != nil {
		return err
	}
	if err := settleSuite(c, &options.Debian, options.Input, report); err != nil {
		return err
	}
	if options.Repository, err = repositoryOptions(c); err != nil {
		return err
	}
	result, err := pipeline.Build(c.Context, options)
	report.Done()
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, result)
	}
	printCompiled(c.App.Writer, result.Compiled)
	printSummary(c.App.Writer, result, result.Options)
	return nil
}

// buildOptions reads all but the keys and settings of the repository.
func buildOptions(c *cli.Context, report *progress.Reporter) (options pipeline.Options, err error) {
	options = pipeline.Options{
		Bundle: c.Args().First(), Out: c.String("out"), Release: c.String("release"), Debian: debianSource(c, report),
		Repack:     repack.Options{Prefix: c.String("prefix"), Compression: c.String("compression"), Maintainer: c.String("maintainer")},
		RecipeDirs: c.StringSlice("recipes"), With: withPackages(c), Strict: c.Bool("strict"), AllowRemoval: c.StringSlice("allow-removal"), Progress: report,
		Tool: toolOptions(c.String("tool")), Named: namedFlags(c),
	}
	if !slices.Contains([]string{"", "zstd", "xz"}, options.Repack.Compression) {
		return options, usagef(c, "--compression must be zstd or xz")
	}
	if err := debiandoc.CheckMaintainer(options.Repack.Maintainer); err != nil {
		return options, usagef(c, "--maintainer: %v", err)
	}
	if err := plaintext.CheckGlobs(options.AllowRemoval...); err != nil {
		return options, usagef(c, "--allow-removal: %v", err)
	}
	if options.Release != "" && !regexp.MustCompile(`^\d+(\.\d+)*(-\d+(\.\d+)*)?$`).MatchString(options.Release) {
		return options, usagef(c, "--release must be a version such as 24.10-1.1.4.0")
	}
	if err := applyMaintainerFlags(c, &options); err != nil {
		return options, err
	}
	if options.Trial, err = buildTrial(c); err != nil {
		return options, err
	}
	if options.Input, err = inputOptions(c); err != nil {
		return options, err
	}
	options.Debian.CacheDir, err = cacheDir()
	return options, err
}
