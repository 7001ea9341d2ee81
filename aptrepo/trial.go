package aptrepo

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/finding"
)

const trialFormat = 1

// Trial is the result of installing, running and purging a build in throw-away roots.
type Trial struct {
	// With names the Debian packages that it was installed beside.
	With []string `json:"with,omitempty"`
	// Kernel is the one that the driver was compiled for, if any.
	Kernel string `json:"kernel,omitempty"`
	Boot   bool   `json:"boot,omitempty"`
	// Traffic is true if RDMA traffic was asked for.
	Traffic bool `json:"traffic,omitempty"`
	// Compared is true if the vendor's untouched packages were run too.
	Compared bool `json:"compared,omitempty"`
	// Checks have Warn for a fault that the repack did not cause, and Info for what was not tried.
	Checks []finding.Check `json:"checks"`
}

// Failures returns the findings that fail the trial.
func (t Trial) Failures() []finding.Check {
	return slices.DeleteFunc(slices.Clone(t.Checks), func(c finding.Check) bool { return !c.Failed() })
}

// storedTrial is stored inside a release's record.
type storedTrial struct {
	Format int       `json:"format"`
	Date   time.Time `json:"date"`
	Trial
}

func (c *change) encodeTrial(trial *Trial) (json.RawMessage, error) {
	if trial == nil {
		return nil, nil
	}
	return json.Marshal(storedTrial{trialFormat, c.next.Date, *trial})
}

// trialOf returns nil if there is no trial, or if its format is too new. Such a trial stays stored, but is not shown.
func trialOf(record *repostore.Record) *storedTrial {
	var stored storedTrial
	if json.Unmarshal(record.Trial, &stored) != nil || stored.Format != trialFormat {
		return nil
	}
	return &stored
}

// Trial returns the last trial of a build, or nil if it had none.
func (r *Repository) Trial(build Build) (*Trial, error) {
	record, err := r.record(build)
	if err != nil {
		return nil, err
	}
	if stored := trialOf(record); stored != nil {
		return &stored.Trial, nil
	}
	return nil, nil
}

// RecordTrial stores a trial with a published build, in place of the last one, and shows it on index.html.
func (r *Repository) RecordTrial(ctx context.Context, build Build, trial Trial) error {
	i, err := r.find(build)
	if err != nil {
		return err
	}
	err = r.change(ctx, func(c *change) error {
		entry := &c.next.Releases[i]
		record, err := r.read.Record(*entry)
		if err != nil {
			return err
		}
		if record.Trial, err = c.encodeTrial(&trial); err != nil {
			return err
		}
		entry.Record, err = c.putJSON(*entry, "release.json", record)
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot store the trial of %s: %w", build, err)
	}
	return nil
}

// Precedes reports whether nodes would take other, a build for the same suite, as an upgrade of b.
func (b Build) Precedes(other Build) bool {
	return slices.Compare(parseRevision(b.Revision), parseRevision(other.Revision)) < 0
}
