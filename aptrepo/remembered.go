package aptrepo

import (
	"context"
	"encoding/json"
)

// Remembered returns what Remember or Add last stored, or nil.
func (r *Repository) Remembered() json.RawMessage { return r.catalog.Remembered }

// Remember stores a JSON value in the catalog, which is signed and public.
func (r *Repository) Remember(ctx context.Context, value json.RawMessage) error {
	return r.change(ctx, func(c *change) error {
		c.next.Remembered = value
		return nil
	})
}

// HasSources reports whether a build was published with source packages.
func (r *Repository) HasSources(build Build) (bool, error) {
	record, err := r.record(build)
	return err == nil && len(record.Sources) > 0, err
}
