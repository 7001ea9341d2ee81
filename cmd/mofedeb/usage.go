package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// errReported gives exit status 1 for a problem that the command has already printed.
var errReported = errors.New("problems were found")

// usageError gives exit status 2.
type usageError struct{ error }

func usagef(c *cli.Context, format string, args ...any) error {
	return usageError{fmt.Errorf("%s; see `%s --help`", fmt.Sprintf(format, args...), c.Command.HelpName)}
}

func asUsageError(c *cli.Context, err error, _ bool) error { return usagef(c, "%v", err) }

func refuseUnknownCommand(c *cli.Context) error {
	if c.Args().Present() {
		return usagef(c, "unknown command %q", c.Args().First())
	}
	return usagef(c, "a command is needed")
}

func reportUsageErrors(commands []*cli.Command) {
	for _, command := range commands {
		command.OnUsageError = asUsageError
		if command.Action == nil {
			command.Action = refuseUnknownCommand
		}
		// Otherwise an argument named "help" or "h" would be taken for a command.
		command.HideHelpCommand = true
		reportUsageErrors(command.Subcommands)
	}
}

// expect checks the number of arguments and that the named flags have values.
// It stands in for the library's Required, whose errors cannot be told from failures.
func expect(c *cli.Context, arguments int, requiredFlags ...string) error {
	if c.NArg() != arguments {
		if arguments == 0 {
			return usagef(c, "unexpected argument %q", c.Args().First())
		}
		return usagef(c, "expected %s, got %d arguments", c.Command.ArgsUsage, c.NArg())
	}
	for _, name := range requiredFlags {
		if c.String(name) == "" {
			return usagef(c, "--%s is required", name)
		}
	}
	return nil
}

// flagsFirst moves a command's flags before its arguments, because the library
// stops reading flags at the first argument.
func flagsFirst(commands []*cli.Command, args []string) []string {
	var command *cli.Command
	start := 1
	for ; start < len(args); start++ {
		i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(args[start]) })
		if i < 0 {
			break
		}
		command, commands = commands[i], commands[i].Subcommands
	}
	if command == nil || len(command.Subcommands) > 0 {
		return args
	}
	flags, arguments := slices.Clone(args[:start]), []string{"--"}
	for i := start; i < len(args); i++ {
		switch word := args[i]; {
		case word == "--":
			return slices.Concat(flags, arguments, args[i+1:])
		case word == "-h" || word == "--help":
			return append(args[:start:start], word)
		case len(word) < 2 || word[0] != '-':
			arguments = append(arguments, word)
		case !takesValue(command, strings.TrimLeft(word, "-")):
			flags = append(flags, word)
		case i+1 == len(args):
			return append(flags, word) // the library reports the missing value
		default:
			flags = append(flags, word, args[i+1])
			i++
		}
	}
	return append(flags, arguments...)
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		documented, ok := flag.(cli.DocGenerationFlag)
		return ok && documented.TakesValue() && slices.Contains(flag.Names(), name)
	})
}
