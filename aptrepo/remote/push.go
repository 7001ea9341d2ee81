package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/pgp/signing"
)

// errRaced says that another publisher changed the service since its catalog was read.
var errRaced = errors.New("another publisher got there first")

// tally counts from several goroutines.
type tally struct {
	mu     sync.Mutex
	result Result
}

func (t *tally) count(file repostore.File) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.result.Files++
	t.result.Bytes += file.Size
}

// upload is the state to send.
type upload struct {
	tally
	dir       string
	catalog   *repostore.Catalog
	inventory *repostore.Inventory
	// previous is the service's state, or nil.
	previous *repostore.Catalog
}

func (u *upload) catalogFile() repostore.File {
	return repostore.Describe(repostore.CatalogName, u.catalog.Signed)
}

// stage returns the files of one stage; see repostore.Stage.
func (u *upload) stage(stage repostore.Stage) []repostore.File {
	return slices.DeleteFunc(slices.Clone(u.inventory.Files), func(f repostore.File) bool { return repostore.StageOf(f.Path) != stage })
}

// check keeps a damaged file from replacing a good one.
func (u *upload) check(file repostore.File) error {
	if err := file.Check(u.dir); err != nil {
		return fmt.Errorf("%w; see mofedeb repo verify", err)
	}
	return nil
}

// checkNodesCanFollow fails if the keys were rotated in the directory, and the service's nodes never saw the step with both.
func (u *upload) checkNodesCanFollow() error {
	if u.previous == nil || repostore.CheckSigners(u.previous.Keyring.Public, u.previous.Signers()) != nil {
		return nil // No node accepts what is there now.
	}
	return repostore.CheckSigners(u.previous.Keyring.Public, u.catalog.Signers())
}

// Push uploads the files that location lacks, and then the indexes. Clients always see a consistent repository, and after an
// interruption another Push finishes the job. The repository in dir must descend from the one at location.
func Push(ctx context.Context, dir, location string, options Options) (Result, error) {
	s, err := connect(location, &options)
	if err != nil {
		return Result{}, err
	}
	catalog, held, err := repostore.Hold(ctx, dir, options.Notify)
	if err != nil {
		return Result{}, err
	}
	defer held.Close()
	if _, err := signing.VerifyClear(catalog.Keyring.Public, catalog.Signed); err != nil {
		return Result{}, fmt.Errorf("%s/%s: %w", dir, repostore.CatalogName, err)
	}
	if err := cmp.Or(catalog.CheckDate(), catalog.CheckAccepted(catalog.Keyring.Public)); err != nil {
		return Result{}, err
	}
	u := &upload{dir: dir, catalog: catalog}
	if u.inventory, err = catalog.Inventory(repostore.DirReader(dir)); err != nil {
		return Result{}, err
	}
	if restricted := u.inventory.Restricted; len(restricted) > 0 && !options.AllowNonRedistributable {
		return Result{}, fmt.Errorf("%s %w; if only your organisation can read %s, pass --allow-non-redistributable; otherwise build without them (--exclude) and prune",
			strings.Join(restricted, ", "), ErrRestricted, location)
	}
	if catalog.Settings.URL == "" {
		options.Notify(fmt.Sprintf("warning: %s does not say where nodes find this copy; set that with mofedeb repo resign --url", repostore.SourcesName))
	}
	// Losing a race is no conflict if the winner sent this state, or an earlier one.
	for range 5 {
		if u.previous, err = readCatalog(ctx, s, location); err != nil && !errors.Is(err, ErrEmpty) {
			return u.result, err
		}
		if u.previous != nil && !catalog.Follows(u.previous) {
			remedy := "run mofedeb repo pull into an empty directory, and repeat your change there"
			if u.previous.Follows(catalog) {
				remedy = "mofedeb repo pull fetches them"
			}
			return u.result, fmt.Errorf("%s %w; %s", location, ErrConflict, remedy)
		}
		if err := u.checkNodesCanFollow(); err != nil && !options.ReplaceKeys {
			return u.result, fmt.Errorf("the nodes of %s would refuse this state (%w); sign with their key too and publish that first, "+
				"or run mofedeb publish --replace-keys and give each node the new keyring by hand", location, err)
		}
		if err = s.replace(ctx, u); !errors.Is(err, errRaced) {
			break
		}
	}
	if err != nil {
		return u.result, fmt.Errorf("cannot publish to %s: %w", location, err)
	}
	return u.result, nil
}
