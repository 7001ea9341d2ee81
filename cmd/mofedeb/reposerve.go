package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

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
			return serveUntilDone(c.Context, listener, aptrepo.Handler(dir))
		},
	}
}

// serveUntilDone gives downloads a moment to finish when ctx ends.
func serveUntilDone(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
