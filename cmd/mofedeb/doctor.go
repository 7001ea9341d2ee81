package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/node/doctor"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "say why this node's RDMA is slow or broken, and what to do",
		Description: "Only reads, and needs no root. Run it as the user who runs the jobs, in their environment or container.\n" +
			"The exit status is 1 if a check failed; warnings do not change it.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "root", Usage: "read the tree at `DIR` instead of this system", TakesFile: true},
			&cli.StringFlag{Name: "program", Usage: "also say which MPI, UCX, libibverbs and provider the program or library at `PATH` would load", TakesFile: true},
			&cli.StringFlag{Name: "nccl-log", Usage: "also say whether the job that wrote `FILE` under NCCL_DEBUG=INFO used RDMA and GPUDirect; - is standard input", TakesFile: true},
			&cli.BoolFlag{Name: "verbose", Usage: "list every check of every device", DisableDefaultText: true},
			jsonFlag(),
		},
		Action: runDoctor,
	}
}

func runDoctor(c *cli.Context) error {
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
	report, err := doctor.Examine(c.Context, options)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		err = printJSON(c, report)
	} else {
		_, err = fmt.Fprint(c.App.Writer, report.Text(c.Bool("verbose")))
	}
	if err == nil && report.Failed() {
		return errReported
	}
	return err
}
