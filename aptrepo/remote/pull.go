package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"mofedeb/aptrepo/internal/repostore"
)

// Pull brings the repository at location into dir, which is new or holds an earlier state of it. It checks every
// file against the signed catalog, replaces damaged ones, and changes dir all at once or not at all.
// A dir that is ahead of location is left as it is.
func Pull(ctx context.Context, dir, location string, options Options) (Result, error) {
	s, err := connect(location, &options)
	if err != nil {
		return Result{}, err
	}
	locked, err := repostore.Lock(ctx, dir, options.Notify)
	if err != nil {
		return Result{}, err
	}
	defer locked.Close()
	local, err := repostore.ReadCatalog(dir)
	if errors.Is(err, repostore.ErrNoRepository) {
		err = locked.CheckUnused()
	}
	if err != nil {
		return Result{}, err
	}
	for attempt := 1; ; attempt++ {
		catalog, err := readCatalog(ctx, s, location, options.Trusted)
		if err != nil {
			return Result{}, err
		}
		if local != nil && !catalog.Follows(local) {
			if local.Follows(catalog) {
				options.Notify(fmt.Sprintf("%s is ahead of %s; mofedeb publish sends its changes", dir, location))
				return Result{}, nil
			}
			return Result{}, fmt.Errorf("%s %w, and the reverse; pull into an empty directory", location, ErrConflict)
		}
		result, err := download(ctx, s, locked, catalog)
		if err == nil {
			return result, nil
		}
		// Files vanish or change when a publisher overtakes the download.
		if now, _ := s.catalog(ctx); now == nil || bytes.Equal(now, catalog.Signed) || attempt == 3 {
			return Result{}, fmt.Errorf("cannot pull %s: %w", location, err)
		}
	}
}

func download(ctx context.Context, s service, dir *repostore.Dir, catalog *repostore.Catalog) (Result, error) {
	tx, err := dir.Begin()
	if err != nil {
		return Result{}, err
	}
	defer tx.Discard()
	var fetched tally
	stage := func(ctx context.Context, file repostore.File) error {
		needed, err := tx.Fetch(file, func(w io.Writer) error { return fetch(ctx, s, file, w) })
		if needed {
			fetched.count(file)
		}
		return err
	}
	// The files that a publisher replaces come first, while they are surely there.
	first := slices.Clone(catalog.Files)
	for _, entry := range catalog.Releases {
		first = append(first, entry.Record)
	}
	if err := each(ctx, first, stage); err != nil {
		return Result{}, err
	}
	inventory, err := catalog.Inventory(tx.Reader())
	if err != nil {
		return Result{}, err
	}
	if err := each(ctx, inventory.Files, stage); err != nil {
		return Result{}, err
	}
	if _, err := tx.Put(repostore.CatalogName, catalog.Signed); err != nil {
		return Result{}, err
	}
	return fetched.result, tx.Commit()
}
