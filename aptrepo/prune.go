package aptrepo

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"mofedeb/aptrepo/internal/repostore"
)

// PlanPrune returns the builds to Prune: those that match selection.Release or, if that is
// empty, those that no distribution offers once Options.Keep applies.
func (r *Repository) PlanPrune(selection Selection) ([]Build, error) {
	if _, err := r.Select(selection); err != nil {
		return nil, err
	}
	next := r.catalog.Successor()
	next.Settings = r.settings()
	var builds []Build
	for _, release := range releases(next) {
		if selection.matches(release.Build) && release.State != Pruned && (release.State != Offered || selection.Release != "") {
			builds = append(builds, release.Build)
		}
	}
	return builds, nil
}

// Prune deletes the packages of builds, and old indexes, and returns how many bytes that freed. A
// build's manifest and record stay, so its versions are never reused. Prune publishes the new indexes
// before it deletes, unless the disk is too full to write them.
func (r *Repository) Prune(ctx context.Context, builds ...Build) (freed int64, err error) {
	if err = r.unlist(ctx, builds); errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		r.warnf("the disk is full, so the packages are deleted before the indexes are written")
		if freed, err = r.makeRoom(builds); err == nil {
			err = r.unlist(ctx, builds)
		}
		if err != nil {
			return freed, fmt.Errorf("deleted %d bytes, but cannot write the indexes: %w; free more space or prune more, and prune these releases again", freed, err)
		}
	}
	if err != nil || r.catalog.Signed == nil {
		return 0, err
	}
	inventory, err := r.catalog.Inventory(r.read)
	if err != nil {
		return freed, err
	}
	swept, err := r.locked.Sweep(inventory)
	return freed + swept, err
}

func (r *Repository) unlist(ctx context.Context, builds []Build) error {
	if len(builds) == 0 {
		_, err := r.Refresh(ctx)
		return err
	}
	return r.change(ctx, func(c *change) error { return r.markPruned(c.next, builds) })
}

func (r *Repository) markPruned(next *repostore.Catalog, builds []Build) error {
	for _, build := range builds {
		i, err := r.find(build)
		if err != nil {
			return err
		}
		next.Releases[i].Pruned = true
	}
	return nil
}

// makeRoom deletes the builds' files early, to free space. It keeps their file
// lists, which other changes need until the prune succeeds.
func (r *Repository) makeRoom(builds []Build) (int64, error) {
	next := r.catalog.Successor()
	if err := r.markPruned(next, builds); err != nil {
		return 0, err
	}
	inventory, err := next.Inventory(r.read)
	if err != nil {
		return 0, err
	}
	for _, build := range builds {
		record, err := r.record(build)
		if err != nil {
			return 0, err
		}
		inventory.Files = append(inventory.Files, record.Contents)
	}
	return r.locked.Sweep(inventory)
}
