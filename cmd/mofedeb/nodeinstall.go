package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"mofedeb/aptrepo"
	"mofedeb/internal/fetch/download"
	"mofedeb/internal/jobs/install"
	"mofedeb/internal/pgp/signing"
	"mofedeb/internal/plaintext"
	"mofedeb/internal/progress"
)

// errDryRun ends a job after its plan is printed.
var errDryRun = errors.New("dry run")

func installCommand() *cli.Command {
	return &cli.Command{
		Name:      "install",
		Usage:     "give this node a working stack, from a vendor bundle or from a cluster's repository",
		ArgsUsage: "BUNDLE [BUNDLE] | URL",
		Description: "Builds BUNDLE into a repository under /var/lib/mofedeb, or follows the repository at URL, which needs --fingerprint or --key. " +
			"It chooses packages by the node's hardware, shows the plan and asks once. It migrates a node that has the vendor's stack, and ends with doctor's verdict. " +
			"Run it again to upgrade, or to finish a run that was killed. The flags from --release on are those of build, and only for a bundle.",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringSliceFlag{Name: "package", Usage: "install `NAME` in place of what the hardware calls for; it is remembered"},
		}, consentFlags(), []cli.Flag{
			&cli.StringSliceFlag{Name: "fingerprint", Usage: "require that the key with this `FINGERPRINT` signed the repository at URL"},
			&cli.StringSliceFlag{Name: "key", TakesFile: true, KeepSpace: true, Usage: "require that a key in `FILE` signed the repository at URL"},
			&cli.StringFlag{Name: "series", Action: notEmpty("series"), DefaultText: "the one that the node follows",
				Usage: "follow only the releases of `SERIES` at URL, such as 24.10, or " + install.AnySeries},
			unsetFlag([]string{"package", "release", "recipes", "prefix", "with", "only", "build-dep", "build-env", "cuda", "exclude", "apt-source", "no-contents"}),
		}, bundleFlags()),
		Action: runInstall,
	}
}

func uninstallCommand() *cli.Command {
	return &cli.Command{
		Name:  "uninstall",
		Usage: "take our packages, apt source and key off this node",
		Description: "Also removes what install added for those packages, if nothing else needs it. Whatever else the node had before stays. " +
			"It shows the plan and asks once.",
		Flags:  consentFlags(),
		Action: runUninstall,
	}
}

func consentFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "dry-run", Usage: "show the plan, and change nothing", DisableDefaultText: true},
		&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "carry the plan out without asking", DisableDefaultText: true},
	}
}

// bundleFlags are those of build that make sense for one node.
func bundleFlags() []cli.Flag {
	names := []string{"release", "allow-removal", "recipes", "prefix", "with", "only", "build-dep", "build-env", "cuda"}
	own := slices.DeleteFunc(buildCommand().Flags, func(flag cli.Flag) bool { return !slices.Contains(names, flag.Names()[0]) })
	return slices.Concat(own, inputFlags(), debianFlags())
}

func runInstall(c *cli.Context) error {
	if err := expect(c, min(max(c.NArg(), 1), 2)); err != nil {
		return err
	}
	options := install.Options{Packages: packageNames(c, "package")}
	if c.IsSet("package") && options.Packages == nil {
		return usagef(c, "--package is empty; give it a name, or leave it out")
	} else if slices.Contains(unsetFlags(c), "package") {
		options.Packages = []string{}
	}
	var err error
	if options.Cluster, err = clusterOptions(c); err != nil {
		return err
	}
	if options.Session, err = newSession(c); err != nil {
		return err
	}
	if options.Build, err = buildOptions(c, options.Progress); err != nil {
		return err
	}
	outcome, err := install.Install(c.Context, options)
	if options.Progress.Done(); err != nil {
		return unlessDryRun(err)
	}
	fmt.Fprintf(c.App.Writer, "\nmofedeb doctor says:\n\n%s", outcome.Report.Text(false))
	printNext(c.App.Writer, outcome.Next)
	return nil
}

func runUninstall(c *cli.Context) error {
	if err := expect(c, 0); err != nil {
		return err
	}
	session, err := newSession(c)
	if err != nil {
		return err
	}
	next, err := install.Uninstall(c.Context, session)
	if err == nil {
		printNext(c.App.Writer, next)
	}
	return unlessDryRun(err)
}

func unlessDryRun(err error) error {
	if errors.Is(err, errDryRun) {
		return nil
	}
	return err
}

// clusterOptions is nil if the argument is a bundle, which may have a URL too.
func clusterOptions(c *cli.Context) (*install.Cluster, error) {
	cluster := &install.Cluster{URL: c.Args().First(), Series: c.String("series")}
	if info, err := os.Stat(cluster.URL); err == nil && info.IsDir() {
		dir, err := filepath.Abs(cluster.URL)
		if err != nil {
			return nil, err
		}
		cluster.URL = aptrepo.DirectoryURL(dir)
	}
	isURL := download.IsURL(cluster.URL)
	if !c.IsSet("fingerprint") && !c.IsSet("key") {
		if c.IsSet("series") || isURL && !strings.Contains(cluster.URL, "?") && aptrepo.IsAt(c.Context, cluster.URL) {
			return nil, usagef(c, "to follow a repository, give its key's --fingerprint, which the build printed, or its --key FILE")
		}
		return nil, nil
	}
	if !isURL || c.NArg() > 1 {
		return nil, usagef(c, "--fingerprint and --key go with the URL or directory of one repository; a bundle's key is --vendor-key")
	}
	for _, flag := range bundleFlags() {
		if name := flag.Names()[0]; c.IsSet(name) && name != "vendor-url" && name != "cache-limit" { // the environment may set those two
			return nil, usagef(c, "--%s is for building a bundle, and the repository is built already", name)
		}
	}
	for _, text := range c.StringSlice("fingerprint") {
		fingerprint := strings.TrimPrefix(strings.ToUpper(strings.Join(strings.Fields(text), "")), "0X") // gpg prints it in groups
		if !regexp.MustCompile(`^([0-9A-F]{40}|[0-9A-F]{64})$`).MatchString(fingerprint) {
			return nil, usagef(c, "--fingerprint takes all 40 hexadecimal digits of a fingerprint, since a shorter ID can be forged")
		}
		cluster.Trust.Fingerprints = append(cluster.Trust.Fingerprints, fingerprint)
	}
	for _, file := range c.StringSlice("key") {
		key, err := signing.ReadKeyFile(file)
		if err != nil {
			return nil, err
		}
		cluster.Trust.Keys = append(cluster.Trust.Keys, key)
	}
	return cluster, nil
}

func newSession(c *cli.Context) (s install.Session, err error) {
	s = install.Session{DryRun: c.Bool("dry-run"), Log: plaintext.RawWriter(c.App.ErrWriter), Progress: progress.New(c.App.ErrWriter)}
	if !s.DryRun && !c.Bool("yes") && !term.IsTerminal(int(os.Stdin.Fd())) {
		return s, usagef(c, "there is no terminal to ask on; pass --yes to go ahead, or --dry-run to see the plan")
	}
	s.Approve = func(plan install.Plan) error {
		switch printPlan(c.App.Writer, plan); {
		case s.DryRun:
			fmt.Fprintln(c.App.Writer, "\nThis was a dry run: nothing was changed.")
			return errDryRun
		case c.Bool("yes") || len(plan.Steps) == 0:
			return nil
		}
		return ask(c.Context, os.Stdin, c.App.ErrWriter)
	}
	s.CacheDir, err = cacheDir()
	return s, err
}

func ask(ctx context.Context, in io.Reader, out io.Writer) error {
	fmt.Fprint(out, "\nGo ahead? [y/N] ")
	answer := make(chan string, 1)
	go func() { // a read does not end at Ctrl-C
		line, _ := bufio.NewReader(in).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case word := <-answer:
		if word != "y" && word != "yes" {
			return errors.New("the answer was not yes, so nothing was changed")
		}
		return nil
	}
}

func printPlan(w io.Writer, plan install.Plan) {
	if len(plan.Steps) == 0 {
		fmt.Fprintf(w, "\n%s, there is nothing to do.\n", plan.Title)
	} else {
		fmt.Fprintf(w, "\n%s:\n\n", plan.Title)
	}
	const margin = "             "
	for _, step := range slices.Concat(plan.Steps, plan.Omitted) {
		fmt.Fprintf(w, "  %-*s%s", len(margin)-2, step.Action, strings.TrimLeft(wrap(step.Subject+": "+step.Reason, margin), " "))
	}
	if len(plan.Warnings) > 0 {
		fmt.Fprintf(w, "\nwarning: %s\n", strings.Join(plan.Warnings, "\nwarning: "))
	}
}

func printNext(w io.Writer, next []string) {
	if len(next) > 0 {
		fmt.Fprintf(w, "\nNext:\n  - %s\n", strings.Join(next, "\n  - "))
	}
}
