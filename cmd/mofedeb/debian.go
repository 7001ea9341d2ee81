package main

import (
	"github.com/urfave/cli/v2"

	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/progress"
)

// debianFlags say where Debian's indexes come from.
func debianFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "mirror", Usage: "read Debian from the mirror at `URL`", DefaultText: "the one in apt's sources"},
		&cli.StringFlag{Name: "debian-keyring", Usage: "verify Debian's indexes with the keys in `FILE`", DefaultText: "debian-archive-keyring"},
		&cli.StringSliceFlag{Name: "apt-source", Usage: "count the packages of a further .sources or .list `FILE` that the nodes have"},
		&cli.BoolFlag{Name: "no-contents", Usage: "go without Debian's file lists, and so without the file check", DisableDefaultText: true},
	}
}

// debianSource reads debianFlags, --suite and --arch.
func debianSource(c *cli.Context, report *progress.Reporter) debindex.Options {
	return debindex.Options{
		Suite: c.String("suite"), Architecture: c.String("arch"),
		Mirror: c.String("mirror"), Keyring: c.String("debian-keyring"), NoContents: c.Bool("no-contents"), AptSources: c.StringSlice("apt-source"),
		Notify: func(line string) { report.Note("%s", line) },
	}
}

func withFlag() cli.Flag {
	return &cli.StringSliceFlag{
		Name: "with", Usage: "the Debian packages, `PKG,...`, that must stay installable",
		DefaultText: "the remembered ones, at first Open MPI, Boost, OpenCV, PyTorch and ROS",
	}
}

// withPackages is nil when --with is not given.
func withPackages(c *cli.Context) []string {
	if !c.IsSet("with") {
		return nil
	}
	return append([]string{}, packageNames(c, "with")...)
}
