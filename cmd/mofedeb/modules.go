package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/internal/progress"
)

func modulesCommand() *cli.Command {
	return &cli.Command{
		Name:      "modules",
		Usage:     "compile the kernel driver for Debian's kernels, and add it to a repository",
		ArgsUsage: "DIR",
		Description: "Compiles the repository's DKMS driver in a throw-away Debian root, proves the result, and publishes it as\n" +
			"mofed-kernel-modules-KERNEL. Nodes install that in place of mofed-kernel-dkms, and need no compiler.\n" +
			"The metapackage mofed-kernel-modules-FLAVOUR brings each kernel with its modules, and keeps back one that has none.",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "suite", Usage: "the nodes' Debian release, such as bookworm (required)"},
			&cli.StringFlag{Name: "kernel", DefaultText: "each current kernel that lacks its modules", Usage: "the nodes' kernel `RELEASE`, as uname -r prints it"},
			&cli.StringSliceFlag{Name: "flavour", Aliases: []string{"flavor"}, DefaultText: "all",
				Usage: "only the current kernel of linux-image-`FLAVOUR`, such as amd64 or, with --apt-source, backports-amd64; repeat it for more"},
			&cli.StringFlag{Name: "release", DefaultText: "the newest", Usage: "compile this upstream `VERSION` or series"},
			&cli.StringSliceFlag{Name: "with", Usage: "also compile the DKMS `PACKAGE`, as NAME or NAME=VERSION, such as mofed-iser-dkms or Debian's nvidia-kernel-dkms; repeat it for more"},
			&cli.StringSliceFlag{Name: "headers", TakesFile: true, KeepSpace: true,
				Usage: "take the headers of --kernel from the package `FILE`, not from Debian; repeat it for more"},
			&cli.StringFlag{Name: "sign-key", TakesFile: true, Usage: "sign the modules for Secure Boot with the PEM key in `FILE`"},
			&cli.StringFlag{Name: "sign-cert", TakesFile: true, Usage: "the certificate of --sign-key, in the DER or PEM `FILE`"},
			unsetFlag(prebuilt.Remembered()), cacheLimitFlag(), jsonFlag(),
		}, debianFlags(), keyFlags()),
		Action: compileModules,
	}
}

func compileModules(c *cli.Context) error {
	options, err := modulesOptions(c)
	if err != nil {
		return err
	}
	var results []prebuilt.Result
	var answer any
	if options.Kernel == "" {
		results, err = prebuilt.BuildMissing(c.Context, options)
		answer = map[string]any{"kernels": results}
	} else {
		var result prebuilt.Result
		result, err = prebuilt.Build(c.Context, options)
		results, answer = []prebuilt.Result{result}, result
	}
	options.Progress.Done()
	if err != nil {
		return err
	}
	if c.Bool("json") {
		err = printJSON(c, answer)
	} else {
		printModules(c.App.Writer, results)
	}
	for _, result := range results {
		if result.Error != "" {
			err = errors.Join(err, fmt.Errorf("no modules for %s: %s", result.Kernel, result.Error))
		}
	}
	return err
}

func printModules(w io.Writer, results []prebuilt.Result) {
	for _, result := range results {
		if result.Error != "" {
			continue
		}
		news := "Added"
		if !result.Added {
			news = "The repository already holds"
		}
		fmt.Fprintf(w, "%s %s %s. On the nodes:\n\n  apt update && apt install %s\n\n", news, result.Package, result.Version, cmp.Or(result.Metapackage, result.Package))
	}
}

func modulesOptions(c *cli.Context) (o prebuilt.Options, err error) {
	if err := expect(c, 1, "suite"); err != nil {
		return o, err
	}
	report := progress.New(c.App.ErrWriter)
	o = prebuilt.Options{
		Dir: c.Args().First(), Release: c.String("release"), Kernel: c.String("kernel"),
		Headers: c.StringSlice("headers"), With: packageNames(c, "with"), Flavours: packageNames(c, "flavour"),
		SignKey: c.String("sign-key"), SignCertificate: c.String("sign-cert"),
		Debian: debianSource(c, report), CacheLimit: cacheLimit(c), Progress: report, Named: namedFlags(c),
	}
	if err := prebuilt.CheckWith(o.With); err != nil {
		return o, usagef(c, "--with: %v", err)
	}
	switch err := dkms.CheckKernel(o.Kernel); {
	case c.IsSet("kernel") && err != nil:
		return o, usagef(c, "--kernel: %v", err)
	case o.Kernel == "" && len(o.Headers) > 0:
		return o, usagef(c, "--headers needs --kernel, to say which kernel they are for")
	case o.Kernel != "" && len(o.Flavours) > 0:
		return o, usagef(c, "give --kernel or --flavour, not both")
	case c.IsSet("flavour") && len(o.Flavours) == 0:
		return o, usagef(c, "--flavour is empty; name one, such as amd64")
	case (o.SignKey == "") != (o.SignCertificate == ""):
		return o, usagef(c, "--sign-key and --sign-cert go together")
	}
	if o.Debian.CacheDir, err = cacheDir(); err != nil {
		return o, err
	}
	o.Repository, err = repositoryOptions(c)
	return o, err
}
