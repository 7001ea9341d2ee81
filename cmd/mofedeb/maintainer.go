package main

import (
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/jobs/sourcebuild"
)

// maintainerFlags are the flags of build that serve distribution maintainers.
func maintainerFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "sources", Usage: "also publish a source package and a .changes file for each package", DisableDefaultText: true},
		&cli.BoolFlag{Name: "redistributable-only", Usage: "leave out the packages that are not known to be redistributable", DisableDefaultText: true},
		&cli.StringSliceFlag{Name: "only", Usage: "of a source bundle, compile only the sources or packages that match `GLOB`, and those they are built against"},
		&cli.StringSliceFlag{Name: "build-dep", Usage: "add the build dependency `[SOURCE:]PACKAGE` to one source, or to all"},
		&cli.StringSliceFlag{Name: "build-env", Usage: "set `[SOURCE:]NAME=VALUE`, such as DEB_BUILD_OPTIONS, while sources compile"},
		&cli.BoolFlag{Name: "cuda", Usage: "of a source bundle, compile UCX, perftest and Open MPI with CUDA, and add the metapackage mofed-cuda", DisableDefaultText: true},
		&cli.BoolFlag{Name: "rebuild", Usage: "compile sources even if the cache has their packages", DisableDefaultText: true},
	}
}

func applyMaintainerFlags(c *cli.Context, options *pipeline.Options) error {
	options.Companion, options.Sources, options.RedistributableOnly = c.Args().Get(1), c.Bool("sources"), c.Bool("redistributable-only")
	options.Compile = sourcebuild.Options{Only: packageNames(c, "only"), BuildDepends: c.StringSlice("build-dep"), Env: c.StringSlice("build-env"), Rebuild: c.Bool("rebuild")}
	options.Compile.CUDA = c.Bool("cuda")
	if err := options.Compile.Validate(); err != nil {
		return usagef(c, "%v", err)
	}
	return nil
}

func printCompiled(w io.Writer, results []sourcebuild.Result) {
	if len(results) == 0 {
		return
	}
	fmt.Fprintln(w, "Sources:")
	for _, result := range results {
		fmt.Fprintf(w, "  %s\n", result)
	}
	fmt.Fprintln(w)
}
