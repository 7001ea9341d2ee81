package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/jobs/image"
	"mofedeb/internal/progress"
)

func imageCommand() *cli.Command {
	return &cli.Command{
		Name:      "image",
		Usage:     "add a release's user space to a container image, with no Docker daemon",
		ArgsUsage: "DIR",
		Description: "An IMAGE is docker://HOST/NAME:TAG, oci:DIR[:TAG] or FILE.tar. The base must be Debian; the packages that it lacks are added too, and so is mofedeb, for doctor.\n" +
			"Registry credentials come from docker login.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "base", Usage: "start from `IMAGE`, or from a tarball of a root file system"},
			&cli.StringFlag{Name: "out", Usage: "write the result to `IMAGE`"},
			&cli.StringFlag{Name: "release", Usage: "take this `VERSION` or series, to match the hosts' driver", DefaultText: "the newest"},
			&cli.StringSliceFlag{Name: "package", Usage: "add the package `NAME`, ours or Debian's; repeatable (default: the whole user space)"},
			&cli.StringFlag{Name: "arch", Usage: "take `ARCH` (amd64 or arm64) from a base that has several", DefaultText: "the host's"},
			&cli.BoolFlag{Name: "set-path", Usage: "put the vendor's commands first on the image's PATH", DisableDefaultText: true},
			&cli.BoolFlag{Name: "allow-non-redistributable", Usage: "also push packages whose licence forbids passing them on; for a private registry", DisableDefaultText: true},
			&cli.StringFlag{Name: "mirror", Usage: "the Debian mirror's `URL`", DefaultText: "from the host's apt sources"},
			&cli.StringFlag{Name: "debian-keyring", TakesFile: true, Usage: "verify Debian's indexes with the keys in `FILE`", DefaultText: "Debian's own"},
			cacheLimitFlag(), jsonFlag(),
		},
		Action: runImage,
	}
}

func runImage(c *cli.Context) (err error) {
	if err := expect(c, 1, "base", "out"); err != nil {
		return err
	}
	reporter := progress.New(c.App.ErrWriter)
	opts := image.Options{
		Repository: c.Args().First(), Release: c.String("release"), Packages: packageNames(c, "package"), Architecture: c.String("arch"),
		SetPath: c.Bool("set-path"), AllowNonRedistributable: c.Bool("allow-non-redistributable"), CacheLimit: cacheLimit(c), Progress: reporter,
		Debian: debindex.Options{Mirror: c.String("mirror"), Keyring: c.String("debian-keyring"), Notify: func(line string) { reporter.Note("%s", line) }},
	}
	if opts.Base, err = image.ParseBase(c.String("base")); err != nil {
		return usagef(c, "--base: %v", err)
	}
	if opts.Out, err = image.ParseLocation(c.String("out")); err != nil {
		return usagef(c, "--out: %v", err)
	}
	if opts.Time, err = sourceDate(c); err != nil {
		return err
	}
	if opts.Debian.CacheDir, err = cacheDir(); err != nil {
		return err
	}
	result, err := image.Build(c.Context, opts)
	reporter.Done()
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, result)
	}
	printImage(c.App.Writer, result)
	return nil
}

func printImage(out io.Writer, result *image.Result) {
	fmt.Fprintf(out, "%s has release %s for %s on %s\ndigest: %s\nadded: %d packages of the release, %d of Debian\n",
		result.Image, result.Release, result.Suite, result.Architecture, result.Digest, len(result.Ours), len(result.Debian))
	if len(result.Upgraded) > 0 {
		fmt.Fprintf(out, "replaced in the base: %s\n", strings.Join(result.Upgraded, ", "))
	}
	if n := len(result.Unconfigured); n > 0 {
		fmt.Fprintf(out, "%d packages are unpacked, but their scripts have not run; dpkg --configure -a in the image runs them\n", n)
	}
}
