package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"mofedeb/aptrepo/remote"
)

const locationUsage = "DIR s3://BUCKET[/PREFIX]|oci://HOST/NAME[:TAG]"

func remoteFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "endpoint", Usage: "the `URL` of an S3 service other than AWS (default: $AWS_ENDPOINT_URL_S3 or $AWS_ENDPOINT_URL)"},
		&cli.BoolFlag{Name: "plain-http", Usage: "allow a registry without TLS", DisableDefaultText: true},
		jsonFlag(),
	}
}

func remoteOptions(c *cli.Context) remote.Options {
	return remote.Options{Endpoint: c.String("endpoint"), PlainHTTP: c.Bool("plain-http"), Notify: notifier(c)}
}

// remoteError makes a malformed location a usage error.
func remoteError(c *cli.Context, err error) error {
	if errors.Is(err, remote.ErrLocation) {
		return usagef(c, "%v", err)
	}
	return err
}

func publishCommand() *cli.Command {
	return &cli.Command{
		Name:      "publish",
		Usage:     "copy a repository to S3 or an OCI registry",
		ArgsUsage: locationUsage,
		Description: "Only changed files are sent, and the indexes last. Credentials come from the AWS_* variables or files, or from docker login.\n" +
			"mofedeb repo pull is the way back.",
		Flags: append(remoteFlags(),
			&cli.BoolFlag{Name: "allow-non-redistributable", Usage: "also send packages whose licence forbids passing them on; for a private location", DisableDefaultText: true},
			&cli.BoolFlag{Name: "replace-keys", Usage: "publish although none of the location's keys signs; every node then needs the new keyring by hand", DisableDefaultText: true}),
		Action: func(c *cli.Context) error {
			if err := expect(c, 2); err != nil {
				return err
			}
			options := remoteOptions(c)
			options.AllowNonRedistributable, options.ReplaceKeys = c.Bool("allow-non-redistributable"), c.Bool("replace-keys")
			result, err := remote.Push(c.Context, c.Args().Get(0), c.Args().Get(1), options)
			if err != nil {
				return remoteError(c, err)
			}
			if c.Bool("json") {
				return printJSON(c, result)
			}
			fmt.Fprintf(c.App.Writer, "%s is up to date: sent %d files, %s; deleted %d\n", c.Args().Get(1), result.Files, megabytes(result.Bytes), result.Deleted)
			return nil
		},
	}
}

func repoPullCommand() *cli.Command {
	return &cli.Command{
		Name:      "pull",
		Usage:     "fetch a published repository from S3 or an OCI registry, to carry on with it",
		ArgsUsage: locationUsage,
		Flags: append(append(remoteFlags(), trustFlags("your default key if you have one")...),
			&cli.BoolFlag{Name: "if-exists", Usage: "succeed, and do nothing, if nothing was published there yet", DisableDefaultText: true}),
		Action: func(c *cli.Context) (err error) {
			if err := expect(c, 2); err != nil {
				return err
			}
			options := remoteOptions(c)
			if options.Trusted, err = ownKeys(c); err != nil {
				return err
			}
			result, err := remote.Pull(c.Context, c.Args().Get(0), c.Args().Get(1), options)
			if errors.Is(err, remote.ErrEmpty) && c.Bool("if-exists") {
				options.Notify(err.Error())
			} else if err != nil {
				return remoteError(c, err)
			}
			if c.Bool("json") {
				return printJSON(c, result)
			}
			fmt.Fprintf(c.App.Writer, "fetched %d files, %s\n", result.Files, megabytes(result.Bytes))
			return nil
		},
	}
}
