// Command demo is `make demo`: it makes the sample bundle, builds a repository
// from it with the real program, and has apt show the before and the after.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mofedeb/internal/testkit/aptsim"
	"mofedeb/internal/testkit/sample"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: demo MOFEDEB-PROGRAM DIST-DIR")
		os.Exit(2)
	}
	if err := demo(context.Background(), os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func heading(text string) { fmt.Printf("\n== %s\n\n", text) }

func demo(ctx context.Context, program, dist string) error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	if dist, err = filepath.Abs(dist); err != nil {
		return err
	}
	work, repository := filepath.Join(dist, "demo-work"), filepath.Join(dist, "demo")

	heading("A sample bundle: Debian's own RDMA packages, with the vendor's names, paths and relations")
	bundle, err := sample.Make(ctx, sample.Options{Dir: work, CacheDir: filepath.Join(cache, "mofedeb")})
	if err != nil {
		return err
	}
	fmt.Println(bundle.Tarball)

	build := exec.CommandContext(ctx, program, "build", bundle.Tarball, "--suite", sample.Suite, "--out", repository)
	heading(strings.Join(build.Args, " "))
	// The demo signs with a key of its own, and leaves the user's alone.
	build.Env = append(os.Environ(), "XDG_CONFIG_HOME="+work)
	build.Stdout, build.Stderr = os.Stdout, os.Stderr
	if err := build.Run(); err != nil {
		return err
	}

	heading("What apt would do on a simulated Debian 12 node that has:\n   " + strings.Join(sample.Victims(), " "))
	node, err := aptsim.New(ctx, filepath.Join(work, "node"), sample.Suite, sample.Victims())
	if err != nil {
		return err
	}
	if _, err := try(ctx, node, "Before, with the untouched bundle", "deb [trusted=yes] "+fileURL(bundle.Debs)+" ./", "mlnx-ofed-all-user-only"); err != nil {
		return err
	}
	signed := fmt.Sprintf("deb [signed-by=%s/mofedeb-archive-keyring.gpg] %s %s non-free", escaped(repository), fileURL(repository), sample.Suite)
	after, err := try(ctx, node, "After, with mofedeb's repository", signed, "mofed-all-user-only")
	if err != nil {
		return err
	} else if len(after.Removed) > 0 {
		return fmt.Errorf("apt would remove %s", strings.Join(after.Removed, ", "))
	}
	fmt.Printf("Commands that add to this repository need its key:\n  %s modules %q --suite %s --flavour %s --key %q\n",
		program, repository, sample.Suite, runtime.GOARCH, filepath.Join(work, "mofedeb", "signing-key.asc"))
	return nil
}

func escaped(path string) string { return strings.ReplaceAll(path, " ", "%20") }

func fileURL(path string) string { return "file:" + escaped(path) }

func try(ctx context.Context, node *aptsim.Node, title, source, metapackage string) (aptsim.Outcome, error) {
	if err := node.Use(ctx, source); err != nil {
		return aptsim.Outcome{}, err
	}
	outcome, err := node.Install(ctx, metapackage)
	if err != nil {
		return outcome, err
	}
	fmt.Printf("%s: apt-get install %s\n  installs %d packages and removes %d\n", title, metapackage, len(outcome.Installed), len(outcome.Removed))
	for names := range slices.Chunk(outcome.Removed, 4) {
		fmt.Println("   ", strings.Join(names, " "))
	}
	fmt.Println()
	return outcome, nil
}
