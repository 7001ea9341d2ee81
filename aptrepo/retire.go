package aptrepo

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Withdraw rolls builds back: they are no longer offered, and the builds that they superseded are offered again. The new
// indexes are dated after the old ones, so nodes accept them. To undo a rollback, build again.
func (r *Repository) Withdraw(ctx context.Context, builds ...Build) error {
	if len(builds) == 0 {
		return errors.New("no release to roll back")
	}
	return r.change(ctx, func(c *change) error {
		for _, build := range builds {
			i, err := r.find(build)
			if err != nil {
				return err
			}
			c.next.Releases[i].Withdrawn = true
		}
		return nil
	})
}

// PlanRollback returns the builds to Withdraw. With selection.Release, they are the builds newer than that release, in each
// suite and architecture that has it. Otherwise it is the last published build, unless no other would remain.
func (r *Repository) PlanRollback(selection Selection) ([]Build, error) {
	found, err := r.Select(selection)
	if err != nil {
		return nil, err
	}
	live := slices.DeleteFunc(r.Releases(), gone)
	if found = slices.DeleteFunc(found, gone); len(found) == 0 {
		return nil, errors.New("every such release was rolled back or pruned; build it again to bring it back")
	}
	if selection.Release == "" {
		last := slices.MaxFunc(found, func(a, b Release) int { return r.position(a.Build) - r.position(b.Build) })
		if !slices.ContainsFunc(live, func(other Release) bool { return other.Build != last.Build && sameTarget(other.Build, last.Build) }) {
			return nil, fmt.Errorf("there is nothing to go back to from %s; to remove it, name it to mofedeb repo prune", last)
		}
		return []Build{last.Build}, nil
	}
	var builds []Build
	for _, release := range live {
		i := slices.IndexFunc(found, func(target Release) bool { return sameTarget(target.Build, release.Build) })
		if i >= 0 && slices.Compare(parseRevision(release.Revision), parseRevision(found[i].Revision)) > 0 {
			builds = append(builds, release.Build)
		}
	}
	return builds, nil
}

// position gives the order of publication, whatever the publishers' clocks said.
func (r *Repository) position(published Build) int {
	i, _ := r.find(published)
	return i
}

func sameTarget(a, b Build) bool { return a.Suite == b.Suite && a.Architecture == b.Architecture }
