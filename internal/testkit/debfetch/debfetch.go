// Package debfetch downloads Debian's packages by name, verified against the signed indexes.
package debfetch

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"mofedeb/internal/debian/apt"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/disk"
	"mofedeb/internal/fetch/download"
)

// Named returns the file of each package, which it keeps below options.CacheDir.
func Named(ctx context.Context, options debindex.Options, names []string) (map[string]string, error) {
	archive, err := debindex.Load(ctx, options)
	if err != nil {
		return nil, err
	}
	packages := slices.DeleteFunc(depsolve.Newest(archive.Packages), func(p *depsolve.Package) bool { return !slices.Contains(names, p.Name) })
	downloads, err := archive.Locate(ctx, packages)
	if err != nil {
		return nil, err
	}
	paths := map[string]string{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, file := range downloads {
		path := filepath.Join(options.CacheDir, "samples", file.SHA256+".deb")
		paths[packages[i].Name] = path
		group.Go(func() error {
			if sum, err := disk.SHA256(path); err == nil && sum == file.SHA256 {
				return nil
			}
			_, err := download.File(ctx, file.URL, path, download.Options{SHA256: file.SHA256, Courier: apt.Courier()})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, name := range names {
		if paths[name] == "" {
			return nil, fmt.Errorf("there is no %s in Debian %s for %s", name, options.Suite, options.Architecture)
		}
	}
	return paths, nil
}
