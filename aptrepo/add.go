package aptrepo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/debian/control"
)

// Content is what a build publishes. The keyring package is added to every distribution, and is not part of it.
type Content struct {
	Packages []Package
	Sources  []Source
	// Manifest is stored as it is, and covered by the repository's signature.
	Manifest []byte
	// Proof holds sentences for index.html that say what was proved of the packages.
	Proof []string
	// Trial is nil if the packages had none.
	Trial *Trial
	// Remembered, unless nil, is stored as by Remember, in the same change.
	Remembered json.RawMessage
}

// Add publishes a build. Its revision is the one from NextRevision.
func (r *Repository) Add(ctx context.Context, build Build, content Content) error {
	if err := build.entry().Validate(); err != nil {
		return err
	}
	lower, upper := r.revisionBounds(build)
	if revision := parseRevision(build.Revision); slices.Compare(revision, lower) <= 0 || upper != nil && slices.Compare(revision, upper) >= 0 {
		return fmt.Errorf("cannot publish %s: that revision is taken or out of order; the next one is %s", build, between(lower, upper))
	}
	if len(content.Packages) == 0 {
		return fmt.Errorf("cannot publish %s: it has no packages", build)
	}
	record := &repostore.Record{Format: repostore.Format, Proof: content.Proof}
	err := r.change(ctx, func(c *change) (err error) {
		entry := build.entry()
		entry.Published = c.next.Date
		if record.Manifest, err = c.putReleaseFile(entry, "manifest.json", content.Manifest); err != nil {
			return err
		}
		if record.Trial, err = c.encodeTrial(content.Trial); err != nil {
			return err
		}
		lists := &repostore.FileLists{Format: repostore.Format, Paths: map[string][]string{}}
		if entry.Record, err = c.extend(ctx, entry, record, lists, content.Packages, content.Sources); err != nil {
			return err
		}
		if c.next.Releases = append(c.next.Releases, entry); content.Remembered != nil {
			c.next.Remembered = content.Remembered
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot publish %s: %w", build, err)
	}
	r.warnOfReach(build)
	return nil
}

// Extend adds packages to a published build. Those that it holds already, byte for byte, are skipped.
func (r *Repository) Extend(ctx context.Context, build Build, packages []Package, sources []Source) error {
	i, err := r.find(build)
	if err != nil {
		return err
	}
	err = r.change(ctx, func(c *change) error {
		entry := &c.next.Releases[i]
		if entry.Pruned || entry.Withdrawn {
			return errors.New("it was pruned or rolled back; build it again first")
		}
		record, err := r.read.Record(*entry)
		if err != nil {
			return err
		}
		lists, err := r.read.FileLists(record)
		if err != nil {
			return err
		}
		entry.Record, err = c.extend(ctx, *entry, record, lists, packages, sources)
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot add to %s: %w", build, err)
	}
	return nil
}

// warnOfReach warns if nodes may not be offered the build that was just added, and says why.
func (r *Repository) warnOfReach(build Build) {
	var previous *Release
	found := false
	for _, release := range r.Releases() {
		switch {
		case release.Build == build && release.State != Offered:
			r.warnf("%s is older than the %d releases that its series offers, so nodes do not see it; raise that number with --keep", build, r.catalog.Settings.Keep)
			return
		case release.Build == build:
			found = true
		case found && previous == nil && release.State == Offered && release.Suite == build.Suite && release.Architecture == build.Architecture:
			previous = &release
		}
	}
	if previous == nil {
		return
	}
	changes, _ := r.Diff(previous.Build, build) // Both records were just read to write the indexes.
	for _, change := range changes {
		if change.From != "" && change.To != "" && control.CompareVersions(change.To, change.From) < 0 {
			r.warnf("%s goes down from %s in %s to %s, so apt upgrade holds back what depends on it; pin the revision to move nodes",
				change.Package, change.From, previous.Version, change.To)
		}
	}
}
