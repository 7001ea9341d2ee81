package disk

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Scratch is a private directory that lasts until Close.
type Scratch struct {
	Path  string
	entry string // holds Path and the lease
	lease *os.File
}

// NewScratch makes an empty directory below cacheDir/work. Without a cache it is an ordinary temporary one.
func NewScratch(ctx context.Context, cacheDir string) (*Scratch, error) {
	if cacheDir == "" {
		path, err := os.MkdirTemp("", "mofedeb-")
		return &Scratch{Path: path, entry: path}, err
	}
	d, err := newScratchIn(ctx, filepath.Join(cacheDir, "work"))
	if err != nil {
		return nil, fmt.Errorf("cannot make a work directory: %w; point XDG_CACHE_HOME at a writable disk with room", err)
	}
	return d, nil
}

func newScratchIn(ctx context.Context, parent string) (*Scratch, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	// Without this, a new directory could be taken for a leftover before it has its lease.
	turn, err := LockEntry(ctx, parent)
	if err != nil {
		return nil, err
	}
	defer turn.Close()
	_ = TrimCache(parent, CachePolicy{}) // a leftover that stays only costs space
	entry := filepath.Join(parent, rand.Text())
	lease, err := LockEntry(ctx, entry)
	if err != nil {
		return nil, err
	}
	d := &Scratch{Path: filepath.Join(entry, "files"), entry: entry, lease: lease}
	if err := os.Mkdir(d.Path, 0o700); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Close removes the directory. It may be called again, and on nil.
func (d *Scratch) Close() error {
	if d == nil {
		return nil
	}
	defer d.lease.Close()
	return os.RemoveAll(d.entry)
}
