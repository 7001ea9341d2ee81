// Package cachedir keeps a cache whose entries are directories within a size limit.
package cachedir

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"mofedeb/internal/disk/filelock"
)

const lockName = "lock"

// Lock makes an entry if need be, waits until no one else works in it, and marks it as just used.
func Lock(ctx context.Context, entry string) (*os.File, error) {
	if err := os.MkdirAll(entry, 0o755); err != nil {
		return nil, err
	}
	lock, err := filelock.Exclusive(ctx, filepath.Join(entry, lockName))
	if err == nil {
		_ = os.Chtimes(entry, time.Time{}, time.Now()) // at worst it is evicted early
	}
	return lock, err
}

// Trim removes the entries of cache that were used longest ago, until the rest fit in limit bytes.
// It spares those that are locked or named in keep. What it cannot remove only costs space.
func Trim(cache string, limit int64, keep ...string) {
	listed, _ := os.ReadDir(cache)
	var entries []fs.FileInfo
	for _, entry := range listed {
		if info, err := entry.Info(); err == nil && info.IsDir() {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, entry := range entries {
		dir := filepath.Join(cache, entry.Name())
		if total += size(dir); total <= limit || slices.Contains(keep, dir) {
			continue
		}
		if lock, err := filelock.Try(filepath.Join(dir, lockName)); err == nil {
			_ = os.RemoveAll(dir)
			lock.Close()
		}
	}
}

func size(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}
