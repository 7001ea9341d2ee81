// Package scratch makes work directories in the cache, which is on disk where /tmp may be memory.
// What a killed process leaves there, the next one removes.
package scratch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"mofedeb/internal/disk/cachedir"
)

// Dir is a private directory that lasts until Close.
type Dir struct {
	Path  string
	entry string // holds Path and the lease
	lease *os.File
}

// New makes an empty directory below cacheDir/work. Without a cache it is an ordinary temporary one.
func New(ctx context.Context, cacheDir string) (*Dir, error) {
	if cacheDir == "" {
		path, err := os.MkdirTemp("", "mofedeb-")
		return &Dir{Path: path, entry: path}, err
	}
	d, err := create(ctx, filepath.Join(cacheDir, "work"))
	if err != nil {
		return nil, fmt.Errorf("cannot make a work directory: %w; point XDG_CACHE_HOME at a writable disk with room", err)
	}
	return d, nil
}

func create(ctx context.Context, parent string) (*Dir, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	// Without this, a new directory could be taken for a leftover before it has its lease.
	turn, err := cachedir.Lock(ctx, parent)
	if err != nil {
		return nil, err
	}
	defer turn.Close()
	_ = cachedir.Trim(parent, cachedir.Policy{}) // a leftover that stays only costs space
	entry := filepath.Join(parent, rand.Text())
	lease, err := cachedir.Lock(ctx, entry)
	if err != nil {
		return nil, err
	}
	d := &Dir{Path: filepath.Join(entry, "files"), entry: entry, lease: lease}
	if err := os.Mkdir(d.Path, 0o700); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Close removes the directory. It may be called again, and on nil.
func (d *Dir) Close() error {
	if d == nil {
		return nil
	}
	defer d.lease.Close()
	return os.RemoveAll(d.entry)
}
