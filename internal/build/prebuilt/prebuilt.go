// Package prebuilt compiles the kernel driver once, for one kernel, and adds
// the modules to a repository, so that the nodes of a cluster need no compiler.
package prebuilt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/progress"
	"mofedeb/resolver"
)

// Options say what to compile, and where it goes.
type Options struct {
	// Dir is the repository, and Repository holds the keys that sign it.
	Dir        string
	Repository aptrepo.Options
	// Debian names the suite, the mirror, and the cache that holds roots and logs.
	Debian resolver.Source
	// Release is an upstream version or a series. Empty means the newest.
	Release string
	// Kernel is what "uname -r" says on the nodes.
	Kernel string
	// Headers are debs of the kernel's headers, if Debian does not have them.
	Headers []string
	// With names DKMS packages to compile beside the driver.
	With []string
	// SignKey and SignCertificate are files that sign the modules, or both empty.
	SignKey, SignCertificate string

	Progress *progress.Reporter
}

// Result is the package that nodes install.
type Result struct {
	Package string `json:"package"`
	Version string `json:"version"`
	Signed  bool   `json:"signed"`
	// Added is false if the repository held it already.
	Added bool `json:"added"`
}

// Build compiles the modules and publishes them. It locks the repository only to read it and to publish.
func Build(ctx context.Context, o Options) (Result, error) {
	if err := dkms.CheckKernel(o.Kernel); err != nil {
		return Result{}, err
	}
	signer, err := describeSigner(o.SignKey, o.SignCertificate)
	if err != nil {
		return Result{}, err
	}
	build, release, err := readRelease(ctx, o)
	if err != nil {
		return Result{}, err
	}
	p, err := makePlan(release, o.Kernel, o.With, signer)
	if err != nil {
		return Result{}, fmt.Errorf("cannot compile %s: %w", build, err)
	}
	result := Result{Package: p.name, Version: p.version, Signed: o.SignKey != "", Added: !p.present}
	if p.present {
		return result, nil
	}

	work, err := os.MkdirTemp("", "mofedeb-modules-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(work)
	tree, err := compile(ctx, o, p, release, work)
	if err != nil {
		return Result{}, err
	}
	o.Progress.Step("Publishing %s", p.name)
	pkg, err := pack(o, p, build.Architecture, tree, work)
	if err != nil {
		return Result{}, err
	}
	repository, err := aptrepo.Open(ctx, o.Dir, o.Repository)
	if err != nil {
		return Result{}, err
	}
	err = repository.Extend(ctx, build, []aptrepo.Package{pkg}, nil)
	return result, errors.Join(err, repository.Close())
}

func readRelease(ctx context.Context, o Options) (aptrepo.Build, []aptrepo.Package, error) {
	architecture, err := exec.CommandContext(ctx, "dpkg", "--print-architecture").Output()
	if err != nil {
		return aptrepo.Build{}, nil, fmt.Errorf("cannot tell this machine's architecture: %w", err)
	}
	repository, err := aptrepo.Open(ctx, o.Dir, o.Repository)
	if err != nil {
		return aptrepo.Build{}, nil, err
	}
	defer repository.Close()
	offers, err := repository.Offers(aptrepo.Selection{Suite: o.Debian.Suite, Architecture: strings.TrimSpace(string(architecture)), Release: o.Release})
	if err != nil {
		return aptrepo.Build{}, nil, err
	}
	packages, err := repository.Packages(offers[0].Build)
	return offers[0].Build, packages, err
}
