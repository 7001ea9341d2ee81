package aptrepo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"mofedeb/aptrepo/internal/repostore"
)

// longestWait is the longest that a change waits for the clock to reach the date it has to use.
const longestWait = 5 * time.Second

// checkTime refuses a date that would lock nodes out: apt accepts no Release from the future.
func checkTime(date time.Time) error {
	if time.Until(date) > longestWait {
		return fmt.Errorf("SOURCE_DATE_EPOCH is %s, in the future, and nodes would refuse the repository until then; correct it or this machine's clock",
			date.UTC().Format(time.RFC3339))
	}
	return nil
}

// date gives next a later date than the current state, since apt ignores a Release that is older than the one it has. If the
// current state is dated in the future, nodes have refused it, so the clock's time is used instead.
func (r *Repository) date(ctx context.Context, next *repostore.Catalog) error {
	date := r.options.Time
	if date.IsZero() {
		date = time.Now()
	}
	if r.catalog.CheckDate() == nil {
		date = latest(date, r.catalog.Date.Add(time.Second))
	} else {
		date = time.Now() // a fixed Time may be older than what nodes have
		r.warnf("the repository was dated %s, in the future, and is now dated by this machine's clock; if that is behind, set it and run mofedeb repo resign",
			r.catalog.Date.Format(time.RFC3339))
	}
	next.Date, next.ValidUntil = latest(date, r.options.Keys.notBefore()).UTC().Truncate(time.Second), time.Time{}
	for i, entry := range next.Releases {
		if entry.Published.After(next.Date) {
			next.Releases[i].Published = next.Date
		}
	}
	if validFor := next.Settings.ValidFor; validFor > 0 {
		// Counted from a fixed Time, it could have expired already.
		next.ValidUntil = time.Unix(max(time.Now().Unix(), next.Date.Unix())+validFor, 0).UTC()
	}
	if time.Until(next.Date) > longestWait {
		r.warnf("the repository is dated %s, ahead of this machine's clock, and nodes may refuse it until then; check the publishers' clocks", next.Date.Format(time.RFC3339))
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(next.Date)):
		return nil
	}
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
