package main

import (
	"fmt"
	"net"

	"github.com/urfave/cli/v2"

	"mofedeb/aptrepo"
)

func repoServeCommand() *cli.Command {
	return &cli.Command{
		Name:      "serve",
		Usage:     "serve the repository over HTTP, until interrupted",
		ArgsUsage: "DIR",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "listen", Value: "127.0.0.1:8080", Usage: "listen on `ADDRESS`; :8080 lets other machines in, with no login"},
			unusedKeyFlag(),
		},
		Action: func(c *cli.Context) error {
			if err := expect(c, 1); err != nil {
				return err
			}
			dir := c.Args().First()
			repository, err := aptrepo.Open(c.Context, dir, aptrepo.Options{})
			if err != nil {
				return err
			}
			repository.Close()
			listener, err := net.Listen("tcp", c.String("listen"))
			if err != nil {
				return fmt.Errorf("%w; choose another address with --listen", err)
			}
			fmt.Fprintf(c.App.Writer, "serving %s at http://%s/\n", dir, listener.Addr())
			return aptrepo.Serve(c.Context, listener, dir)
		},
	}
}
