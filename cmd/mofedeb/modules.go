package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/build/prebuilt"
	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/progress"
)

func modulesCommand() *cli.Command {
	return &cli.Command{
		Name:      "modules",
		Usage:     "compile the kernel driver for one kernel, and add it to a repository",
		ArgsUsage: "DIR",
		Description: "Compiles the repository's DKMS driver in a throw-away Debian root, and publishes the result as\n" +
			"mofed-kernel-modules-KERNEL. Nodes install that in place of mofed-kernel-dkms, and need no compiler.",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "suite", Usage: "the nodes' Debian release, such as bookworm (required)"},
			&cli.StringFlag{Name: "kernel", Usage: "the nodes' kernel `RELEASE`, as uname -r prints it (required)"},
			&cli.StringFlag{Name: "release", DefaultText: "the newest", Usage: "compile this upstream `VERSION` or series"},
			&cli.StringSliceFlag{Name: "with", Usage: "also compile the DKMS `PACKAGE`, such as mofed-iser-dkms; repeat it for more"},
			&cli.StringSliceFlag{Name: "headers", TakesFile: true, KeepSpace: true,
				Usage: "take the kernel's headers from the package `FILE`, not from Debian; repeat it for more"},
			&cli.StringFlag{Name: "sign-key", TakesFile: true, Usage: "sign the modules for Secure Boot with the PEM key in `FILE`"},
			&cli.StringFlag{Name: "sign-cert", TakesFile: true, Usage: "the certificate of --sign-key, in the DER or PEM `FILE`"},
			&cli.StringFlag{Name: "mirror", DefaultText: "the one in apt's sources", Usage: "the Debian mirror's `URL`"},
			jsonFlag(),
		}, keyFlags()...),
		Action: compileModules,
	}
}

func compileModules(c *cli.Context) error {
	options, err := modulesOptions(c)
	if err != nil {
		return err
	}
	result, err := prebuilt.Build(c.Context, options)
	options.Progress.Done()
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, result)
	}
	news := "Added"
	if !result.Added {
		news = "The repository already holds"
	}
	fmt.Fprintf(c.App.Writer, "%s %s %s. On the nodes:\n\n  apt update && apt install %[2]s\n", news, result.Package, result.Version)
	return nil
}

func modulesOptions(c *cli.Context) (o prebuilt.Options, err error) {
	if err := expect(c, 1, "suite", "kernel"); err != nil {
		return o, err
	}
	report := progress.New(c.App.ErrWriter)
	o = prebuilt.Options{
		Dir: c.Args().First(), Release: c.String("release"), Kernel: c.String("kernel"),
		Headers: c.StringSlice("headers"), With: packageNames(c, "with"),
		SignKey: c.String("sign-key"), SignCertificate: c.String("sign-cert"),
		Debian: debianSource(c, report), Progress: report,
	}
	if err := dkms.CheckKernel(o.Kernel); err != nil {
		return o, usagef(c, "--kernel: %v", err)
	}
	if (o.SignKey == "") != (o.SignCertificate == "") {
		return o, usagef(c, "--sign-key and --sign-cert go together")
	}
	if o.Debian.CacheDir, err = cacheDir(); err != nil {
		return o, err
	}
	o.Repository, err = repositoryOptions(c)
	return o, err
}
