package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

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
		catalog, err := readCatalog(ctx, s, location)
		if err != nil {
			return Result{}, err
		}
		// Nothing is written, so it does not matter that the keys may have changed since.
		if local != nil && local.Follows(catalog) && !catalog.Follows(local) {
			options.Notify(fmt.Sprintf("%s is ahead of %s; mofedeb publish sends its changes", dir, location))
			return Result{}, nil
		}
		if err := admit(catalog, local, location, options); err != nil {
			return Result{}, err
		}
		result, err := download(ctx, s, locked, catalog)
		if err == nil {
			return result, nil
		}
		// Files vanish or change if someone publishes during the download.
		if now, _ := s.catalog(ctx); now == nil || bytes.Equal(now, catalog.Signed) || attempt == 3 {
			return Result{}, fmt.Errorf("cannot pull %s: %w", location, err)
		}
	}
}

// admit checks that catalog may replace local, which is nil in a new directory.
func admit(catalog, local *repostore.Catalog, location string, options Options) error {
	if err := checkSigner(catalog, location, options.Trusted); err != nil {
		return err
	}
	switch {
	case local != nil && !catalog.Follows(local):
		return fmt.Errorf("%s %w, and the reverse; pull into an empty directory", location, ErrConflict)
	case len(options.Trusted) > 0:
	case local != nil: // anyone can claim to descend from it
		return checkSigner(catalog, location, [][]byte{local.Keyring.Public})
	default:
		options.Notify(fmt.Sprintf("warning: there is no key to check %s with; it is signed by %s, which --key would require",
			location, strings.Join(catalog.Keyring.Fingerprints, " and ")))
	}
	return nil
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
	// Fetch the mutable files first, before a publisher can replace them.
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
