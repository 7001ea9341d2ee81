package releasesync

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"mofedeb/internal/bundle/upstream"
	"mofedeb/internal/fetch/download"
)

// A Job is one release that the repository should have.
type Job struct {
	Target
	Follow Follow
	URL    string // of its flat repository
}

// discover returns the releases to have, oldest first within each entry, and an outcome for each entry that found none.
func discover(ctx context.Context, site upstream.Site, follows []Follow) (jobs []Job, failures []Outcome) {
	listings := map[upstream.Product][]upstream.Name{}
	for _, follow := range follows {
		var listErr error
		product := follow.name.Product
		if listings[product] == nil {
			listings[product], listErr = site.Releases(ctx, product)
		}
		for _, suite := range follow.Suites {
			for _, architecture := range follow.Architectures {
				line := Target{follow.name.String(), suite, architecture}
				var found []Job
				err := listErr
				if err == nil {
					found, err = newest(ctx, site, listings[product], follow, line)
				}
				if err != nil {
					failures = append(failures, failed(line, err))
				}
				for _, job := range slices.Backward(found) {
					if !slices.ContainsFunc(jobs, func(other Job) bool { return other.Target == job.Target }) {
						jobs = append(jobs, job)
					}
				}
			}
		}
	}
	return jobs, failures
}

// newest returns the newest releases of a line that have packages for its suite and architecture.
func newest(ctx context.Context, site upstream.Site, releases []upstream.Name, follow Follow, line Target) ([]Job, error) {
	if slices.Contains(releases, follow.name) { // 24.10-1.1.4.0 is not a request for 24.10-1.1.4.0.105
		releases = []upstream.Name{follow.name}
	}
	var jobs []Job
	var absent, unreadable error
	for _, release := range releases {
		if !follow.name.Covers(release) || len(jobs) == follow.Newest {
			continue
		}
		found, err := site.Locate(ctx, release, line.Suite, line.Architecture, follow.AllowForeign)
		switch {
		case err == nil:
			jobs = append(jobs, Job{Target: Target{release.String(), line.Suite, line.Architecture}, Follow: follow, URL: found.URL})
		case !errors.Is(err, upstream.ErrNoTarget) && !errors.Is(err, download.ErrNotFound):
			// An older release must not be built in its place, so it counts.
			unreadable = errors.Join(unreadable, err)
			follow.Newest--
		case absent == nil:
			absent = err
		}
	}
	switch {
	case len(jobs) > 0 || unreadable != nil:
		return jobs, unreadable
	case absent != nil:
		return nil, absent
	}
	return nil, fmt.Errorf("upstream has no such release; its newest is %s", releases[0])
}
