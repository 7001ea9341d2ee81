// Package sample makes a stand-in for MLNX_OFED 24.04 on Debian 12. It holds no
// code of NVIDIA's: it is Debian's own rdma-core, UCX, opensm, ibsim and perftest,
// rearranged with the vendor's names, versions, paths and relations.
package sample

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/disk"
	"mofedeb/internal/testkit/debfetch"
	"mofedeb/internal/testkit/vendortree"
)

const (
	// Suite is the Debian release that the sample is made from and for.
	Suite = "bookworm"
	// Version is the vendor release that the sample imitates.
	Version = "24.04-0.6.6.0"
)

// Options say where and for what to make the sample.
type Options struct {
	Dir          string
	Architecture string // by default this machine's
	CacheDir     string // of Debian's indexes and packages
	// Providers names providers of libibverbs, such as rxe, to ship beside mlx5.
	Providers []string
}

// Bundle is a sample on disk.
type Bundle struct {
	Tarball string
	// Debs is the bundle's flat, unsigned apt repository.
	Debs string
}

// At names the parts of the sample that Make writes into dir.
func At(dir string) Bundle {
	return Bundle{filepath.Join(dir, "MLNX_OFED_LINUX-"+Version+"-sample.tgz"), filepath.Join(dir, "DEBS")}
}

// Make downloads Debian's packages and writes the sample.
func Make(ctx context.Context, options Options) (Bundle, error) {
	if options.Architecture == "" {
		options.Architecture = runtime.GOARCH
	}
	work, err := os.MkdirTemp("", "mofedeb-sample-")
	if err != nil {
		return Bundle{}, err
	}
	defer os.RemoveAll(work)
	packages := catalogue(fspath.Triplet(options.Architecture), options.Providers)
	var names []string
	for _, p := range packages {
		names = append(names, p.from...)
	}
	originals, err := debfetch.Named(ctx, debindex.Options{Suite: Suite, Architecture: options.Architecture, CacheDir: options.CacheDir, NoContents: true}, names)
	if err != nil {
		return Bundle{}, err
	}
	release := vendortree.Release{
		Version: Version, Distribution: "debian12.1", Debs: make([]string, len(packages)),
		Machine: map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[options.Architecture],
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, p := range packages {
		group.Go(func() (err error) {
			if release.Debs[i], err = p.write(originals, options.Architecture, work); err != nil {
				return fmt.Errorf("the sample's %s: %w", p.name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return Bundle{}, err
	}
	return writeRelease(release, At(options.Dir))
}

func writeRelease(release vendortree.Release, bundle Bundle) (Bundle, error) {
	flat, err := release.Flat("./")
	if err != nil {
		return Bundle{}, err
	}
	if err := flat.WriteDir(bundle.Debs); err != nil {
		return Bundle{}, err
	}
	tree, err := release.MOFED()
	if err != nil {
		return Bundle{}, err
	}
	tree["README.sample"] = vendortree.File{Data: []byte("A sample, made by mofedeb from Debian's packages. It holds no software of NVIDIA's.\n")}
	return bundle, disk.StreamAtomic(bundle.Tarball, 0o644, tree.Under(release.Name()).WriteTarball)
}

// vendorPackage says how to make one package of the sample.
type vendorPackage struct {
	name, version string
	all           bool     // Architecture: all
	relations     string   // control fields
	from          []string // Debian's packages, whose files it takes
	// arrange gives a file of Debian's the vendor's path, or "" to leave it out.
	arrange func(path string) string
	files   []deb.File
	finish  func(files []deb.File) ([]deb.File, error)
	scripts map[string]string
}

func (p vendorPackage) write(originals map[string]string, architecture, dir string) (string, error) {
	if p.all {
		architecture = "all"
	}
	fields, err := control.ParseOne(fmt.Appendf(nil, "Package: %s\nVersion: %s\nArchitecture: %s\nMaintainer: Sample <sample@example.org>\n%s",
		p.name, p.version, architecture, p.relations))
	if err != nil {
		return "", err
	}
	fields.Set("Description", "sample of the vendor's "+p.name+"\nIt is made from Debian's packages, and holds no software of NVIDIA's.")
	spec := deb.Spec{Control: fields, Members: map[string][]byte{}, Time: time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC)}
	for name, script := range p.scripts {
		spec.Members[name] = []byte("#!/bin/sh\nset -e\n" + script + "\n")
	}
	if spec.Files, err = p.gather(originals); err != nil {
		return "", err
	}
	path := filepath.Join(dir, fields.DebName())
	return path, disk.StreamAtomic(path, 0o644, func(w io.Writer) error { return deb.Build(w, spec) })
}

// Victims lists the packages that the report of Debian bug #1074466 lost to the vendor's stack.
func Victims() []string {
	return []string{"libboost-all-dev", "libopenmpi-dev", "libopencv-dev", "python3-opencv", "python3-torch", "ros-desktop-full-dev"}
}
