package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"mofedeb/aptrepo"
)

// unsetFlag goes with a command that takes the remembered flags from the repository.
func unsetFlag(remembered []string) cli.Flag {
	return &cli.StringSliceFlag{
		Name: "unset", Usage: "go without the remembered value of `FLAG`, one of: " + strings.Join(remembered, ", "),
		Action: func(c *cli.Context, _ []string) error {
			for _, flag := range unsetFlags(c) {
				if !slices.Contains(remembered, flag) {
					return usagef(c, "--unset takes one of %s, not %q", strings.Join(remembered, ", "), flag)
				} else if c.IsSet(flag) {
					return usagef(c, "give --%s or --unset %[1]s, not both", flag)
				}
			}
			return nil
		},
	}
}

func unsetFlags(c *cli.Context) (flags []string) {
	for _, name := range packageNames(c, "unset") {
		flags = append(flags, strings.TrimLeft(name, "-"))
	}
	return flags
}

// ownSettings are the flags that hold for the whole repository.
func ownSettings() []string { return []string{"url", "keep", "valid-for"} }

// unsetOwnSettings applies --unset to those.
func unsetOwnSettings(c *cli.Context, options *aptrepo.Options) {
	for _, flag := range unsetFlags(c) {
		switch flag {
		case "url":
			options.ForgetURL = true
		case "keep":
			options.Keep = aptrepo.DefaultKeep
		case "valid-for":
			options.ValidFor = -1
		}
	}
}

// namedFlags lists the flags that the user gave or unset, and which the repository therefore does not fill in.
func namedFlags(c *cli.Context) []string { return append(c.LocalFlagNames(), unsetFlags(c)...) }
