package aptrepo

import (
	"context"
	"slices"
	"time"

	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/pgp/signing"
)

// earlierGenerations is how many replaced sets of indexes survive Prune and travel to remote copies.
const earlierGenerations = 3

// change is the next state of a repository, while it is being staged.
type change struct {
	keys    *Keys
	next    *repostore.Catalog
	tx      *repostore.Transaction
	records map[repostore.File]*repostore.Record
}

// change lets edit alter the next catalog, then writes all indexes from it, signs and commits.
func (r *Repository) change(ctx context.Context, edit func(*change) error) error {
	if err := r.checkWritable(); err != nil {
		return err
	}
	tx, err := r.locked.Begin()
	if err != nil {
		return err
	}
	defer tx.Discard()
	// An earlier change may have failed after its commit, which Begin has now finished.
	if err := r.load(); err != nil {
		return err
	}
	c := &change{keys: r.options.Keys, next: r.catalog.Successor(), tx: tx, records: map[repostore.File]*repostore.Record{}}
	c.next.Settings, c.next.Files = r.settings(), nil
	if err := r.date(ctx, c.next); err != nil {
		return err
	}
	if err := r.stageKeyring(c); err != nil {
		return err
	}
	if err := edit(c); err != nil {
		return err
	}
	for _, dist := range distributions(c.next) {
		if err := c.writeDistribution(ctx, dist); err != nil {
			return err
		}
	}
	if err := c.writeFrontFiles(r.publishedURL()); err != nil {
		return err
	}
	c.rememberReplaced(r.catalog)
	if err := c.sign(ctx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	for _, warning := range r.keyWarnings() {
		r.warnf("%s", warning)
	}
	r.catalog = c.next
	return nil
}

func (c *change) sign(ctx context.Context) error {
	text, err := repostore.Encode(c.next)
	if err != nil {
		return err
	}
	if c.next.Signed, err = signing.Clear(ctx, c.keys.keys, text, c.next.Date); err != nil {
		return err
	}
	_, err = c.tx.Put(repostore.CatalogName, c.next.Signed)
	return err
}

func (c *change) record(entry repostore.Entry) (*repostore.Record, error) {
	if record, ok := c.records[entry.Record]; ok {
		return record, nil
	}
	record, err := c.tx.Reader().Record(entry)
	if err == nil {
		c.records[entry.Record] = record
	}
	return record, err
}

// put stages a file that the catalog itself lists.
func (c *change) put(name string, data []byte) error {
	file, err := c.tx.Put(name, data)
	if !slices.Contains(c.next.Files, file) {
		c.next.Files = append(c.next.Files, file)
	}
	return err
}

func (c *change) rememberReplaced(previous *repostore.Catalog) {
	var replaced []repostore.File
	for _, file := range previous.Files {
		if repostore.Immutable(file.Path) && !slices.Contains(c.next.Files, file) {
			replaced = append(replaced, file)
		}
	}
	if old := previous.Keyring.Package.File; previous.Signed != nil && old != c.next.Keyring.Package.File {
		replaced = append(replaced, old)
	}
	if len(replaced) > 0 {
		c.next.Earlier = slices.Insert(slices.Clone(previous.Earlier), 0, replaced)
		c.next.Earlier = c.next.Earlier[:min(len(c.next.Earlier), earlierGenerations)]
	}
}

// Resign writes and signs all indexes again, with the keys and settings given to Open.
func (r *Repository) Resign(ctx context.Context) error {
	if r.catalog.Signed == nil {
		return nil
	}
	return r.change(ctx, func(*change) error { return nil })
}

// Refresh calls Resign only if there is a reason: the keys or settings differ from the published ones,
// an index is missing or damaged, or half of the signature's validity has passed. It reports whether it did.
func (r *Repository) Refresh(ctx context.Context) (bool, error) {
	if err := r.checkWritable(); err != nil {
		return false, err
	}
	catalog := r.catalog
	due := r.settings() != catalog.Settings || !r.signersUnchanged() ||
		catalog.Settings.ValidFor > 0 && time.Until(catalog.ValidUntil) < time.Duration(catalog.Settings.ValidFor)*time.Second/2 ||
		slices.ContainsFunc(catalog.Files, func(file repostore.File) bool { return file.Check(r.dir) != nil })
	if !due || catalog.Signed == nil {
		return false, nil
	}
	return true, r.Resign(ctx)
}
