package main

import (
	"cmp"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"
	"mvdan.cc/sh/v3/shell"

	"mofedeb/internal/node/bandwidth"
	"mofedeb/internal/node/bandwidth/agent"
	"mofedeb/internal/progress"
)

func bandwidthCommand() *cli.Command {
	return &cli.Command{
		Name:      "bandwidth",
		Usage:     "move RDMA traffic between hosts, and name the ports that are slow",
		ArgsUsage: "[HOST...]",
		Description: "Each host needs mofedeb and perftest, and no root. A HOST may be a list such as gpu[01-08].\n" +
			"With no HOST it tests the hosts of this Slurm job, or else this node alone. The exit status is 1 if a check failed.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "rsh", Usage: "reach a host by running `COMMAND` HOST REMOTE_COMMAND", DefaultText: "ssh in batch mode"},
			&cli.BoolFlag{Name: "gpu", Usage: "move the memory of each adapter's nearest GPU", DisableDefaultText: true},
			&cli.BoolFlag{Name: "quick", Usage: "give each port one partner instead of three", DisableDefaultText: true},
			&cli.BoolFlag{Name: "verbose", Usage: "list every finding and every host", DisableDefaultText: true},
			jsonFlag(),
			&cli.BoolFlag{Name: "agent", Usage: "be one host's end of a test", Hidden: true},
		},
		Action: runBandwidth,
	}
}

func runBandwidth(c *cli.Context) error {
	if c.Bool("agent") {
		// A lost connection must not end the agent before it has ended its servers.
		ctx, stop := signal.NotifyContext(c.Context, syscall.SIGHUP, syscall.SIGPIPE)
		defer stop()
		agent.Node{Env: os.Environ()}.Serve(ctx, c.App.Reader, c.App.Writer)
		return nil
	}
	lists := c.Args().Slice()
	if job := cmp.Or(os.Getenv("SLURM_JOB_NODELIST"), os.Getenv("SLURM_NODELIST")); len(lists) == 0 && job != "" {
		lists = []string{job}
	}
	hosts, err := bandwidth.ParseHosts(lists)
	if err != nil {
		return usagef(c, "%v", err)
	}
	rsh, err := shell.Fields(c.String("rsh"), nil)
	if err != nil || c.IsSet("rsh") && len(rsh) == 0 {
		return usagef(c, "--rsh takes a program and its options, such as 'ssh -p 2222', not %q", c.String("rsh"))
	}
	var here string
	// A node often cannot log in to itself. The user's own remote shell may lead anywhere, so it is used for every name.
	if len(rsh) == 0 || len(hosts) == 0 {
		hostname, err := os.Hostname()
		if err != nil {
			return err
		}
		hosts, here = bandwidth.FindSelf(hosts, hostname)
	}
	if len(rsh) == 0 {
		rsh = []string{"ssh", "-T", "-x", "-o", "BatchMode=yes", "-o", "ConnectTimeout=20"}
	}
	if _, err := exec.LookPath(rsh[0]); err != nil && !slices.Equal(hosts, []string{here}) {
		return usagef(c, "no remote shell (%v); install openssh-client, or name another with --rsh", err)
	}
	report, err := bandwidth.Run(c.Context, bandwidth.Options{
		Hosts: hosts, Here: here, RSH: rsh, GPU: c.Bool("gpu"), Quick: c.Bool("quick"), Progress: progress.New(c.App.ErrWriter),
	})
	if err != nil {
		return err
	}
	return printReport(c, report, report.Failed())
}
