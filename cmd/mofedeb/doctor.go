package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/node/doctor"
	"mofedeb/internal/node/fleet"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:      "doctor",
		Usage:     "say why this node's RDMA is slow or broken, and what to do",
		ArgsUsage: "[--compare FILE...]",
		Description: "Only reads, and needs no root. Run it as the user who runs the jobs, in their environment or container.\n" +
			"The exit status is 1 if a check failed; warnings do not change it. With --compare it is also 1 if a node differs or has no report.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "root", Usage: "read the tree at `DIR` instead of this system", TakesFile: true},
			&cli.StringFlag{Name: "program", Usage: "also say which MPI, UCX, libibverbs and provider the program or library at `PATH` would load", TakesFile: true},
			&cli.StringFlag{Name: "nccl-log", Usage: "also say whether the job that wrote `FILE` under NCCL_DEBUG=INFO used RDMA and GPUDirect, and why it failed; - is standard input", TakesFile: true},
			&cli.StringFlag{Name: "expect", Usage: "also fail if a port or GPU is missing or slower than in `REPORT`, which doctor --json wrote on a sound node", TakesFile: true},
			&cli.BoolFlag{Name: "compare", Usage: "name the nodes that differ, from the files that doctor --json wrote on each", DisableDefaultText: true},
			&cli.BoolFlag{Name: "verbose", Usage: "list every check of every device", DisableDefaultText: true},
			jsonFlag(),
		},
		Action: runDoctor,
	}
}

func runCompare(c *cli.Context) error {
	if c.NArg() == 0 || c.IsSet("root") || c.IsSet("program") || c.IsSet("nccl-log") || c.IsSet("expect") {
		return usagef(c, "--compare takes the files that doctor --json wrote, and none of --root, --program, --nccl-log and --expect")
	}
	comparison, err := fleet.Compare(c.Args().Slice())
	if err != nil {
		return err
	}
	return printReport(c, comparison, !comparison.Sound())
}

func runDoctor(c *cli.Context) error {
	if c.Bool("compare") {
		return runCompare(c)
	}
	if err := expect(c, 0); err != nil {
		return err
	}
	options := doctor.Options{Root: c.String("root"), Env: os.Environ(), Program: c.String("program")}
	if name := c.String("nccl-log"); name == "-" {
		options.NCCLLog = c.App.Reader
	} else if name != "" {
		log, err := os.Open(name)
		if err != nil {
			return fmt.Errorf("--nccl-log: %w", err)
		}
		defer log.Close()
		options.NCCLLog = log
	}
	if name := c.String("expect"); c.IsSet("expect") {
		sound, err := doctor.ReadReport(name)
		if err != nil {
			return fmt.Errorf("--expect %q: %w; pass the file that `mofedeb doctor --json >FILE` wrote on a sound node", name, err)
		}
		options.Expect = &sound
	}
	report, err := doctor.Examine(c.Context, options)
	if err != nil {
		return err
	}
	return printReport(c, report, report.Failed())
}

func printReport(c *cli.Context, report interface{ Text(verbose bool) string }, failed bool) (err error) {
	if c.Bool("json") {
		err = printJSON(c, report)
	} else {
		_, err = fmt.Fprint(c.App.Writer, report.Text(c.Bool("verbose")))
	}
	if err == nil && failed {
		return errReported
	}
	return err
}
