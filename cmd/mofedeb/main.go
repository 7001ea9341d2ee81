// Command mofedeb turns NVIDIA's InfiniBand stack into a signed apt repository
// whose packages install beside stock Debian.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/buildinfo"
	"mofedeb/internal/plaintext"
)

func commands() []*cli.Command {
	return []*cli.Command{
		installCommand(),
		uninstallCommand(),
		buildCommand(),
		inspectCommand(),
		checkCommand(),
		trialCommand(),
		migrateCommand(),
		repoCommand(),
		publishCommand(),
		modulesCommand(),
		licencesCommand(),
		sbomCommand(),
		rebuildCommand(),
		syncCommand(),
		imageCommand(),
		doctorCommand(),
		bandwidthCommand(),
		completionCommand(),
		distCommand(),
	}
}

func main() {
	// Most of the heap is Debian's index, which is slow to scan and never garbage.
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(400)
		debug.SetMemoryLimit(360 << 20)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal has started the clean-up, a second one ends the process.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args, os.Stdout, os.Stderr))
}

func newApp(stdout, stderr io.Writer) *cli.App {
	app := &cli.App{
		Name:                      "mofedeb",
		Usage:                     "NVIDIA's InfiniBand stack as an apt repository that installs beside stock Debian",
		Version:                   buildinfo.String(),
		Commands:                  commands(),
		Writer:                    stdout,
		ErrWriter:                 stderr,
		Action:                    refuseUnknownCommand,
		OnUsageError:              asUsageError,
		ExitErrHandler:            func(*cli.Context, error) {}, // run decides the exit status
		DisableSliceFlagSeparator: true,
	}
	reportUsageErrors(app.Commands)
	return app
}

// run returns the exit status: 0 done, 1 failed or a problem found, 2 wrong usage.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	stdout, stderr = plaintext.PrintableWriter(stdout), plaintext.PrintableWriter(stderr)
	app := newApp(stdout, stderr)
	err := app.RunContext(ctx, flagsFirst(app.Commands, args))
	var usage usageError
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return 1
	case errors.As(err, &usage):
		fmt.Fprintf(stderr, "mofedeb: %v\n", err)
		return 2
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "mofedeb: interrupted")
		return 1
	}
	fmt.Fprintf(stderr, "mofedeb: %v\n", err)
	return 1
}
