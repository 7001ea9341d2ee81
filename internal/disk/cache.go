package disk

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const lockName = "lock"

// LockEntry makes an entry if need be, waits until no one else works in it, and marks it as just used.
func LockEntry(ctx context.Context, entry string) (*os.File, error) {
	lock, err := Remaking(func() (*os.File, error) {
		if err := os.MkdirAll(entry, 0o755); err != nil {
			return nil, err
		}
		return LockExclusive(ctx, filepath.Join(entry, lockName))
	})
	if err == nil {
		_ = os.Chtimes(entry, time.Time{}, time.Now()) // at worst it is evicted early
	}
	return lock, err
}

// CachePolicy says which entries stay: those used last, as far as every limit that is set allows.
// With no limit, only those in use do.
type CachePolicy struct {
	Bytes   int64
	Entries int
	Age     time.Duration
	// Keep are the paths of entries that stay in any case.
	Keep []string
	// LockName is the file that is locked in a directory in use. Empty means that of Lock.
	LockName string
	// Remove stands in for os.RemoveAll.
	Remove func(path string) error
}

// TrimCache removes the entries of cache that policy does not keep, except for locked directories and the cache's own lock.
func TrimCache(cache string, policy CachePolicy) error {
	listed, err := os.ReadDir(cache)
	var entries []fs.FileInfo
	for _, entry := range listed {
		if info, err := entry.Info(); err == nil && entry.Name() != lockName {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for i, entry := range entries {
		path := filepath.Join(cache, entry.Name())
		if policy.Bytes > 0 {
			total += size(path)
		}
		if !policy.keeps(i+1, total, time.Since(entry.ModTime())) && !slices.Contains(policy.Keep, path) {
			err = errors.Join(err, policy.evict(path, entry.IsDir()))
		}
	}
	return err
}

func (p CachePolicy) keeps(entries int, bytes int64, age time.Duration) bool {
	return (p.Entries > 0 || p.Bytes > 0 || p.Age > 0) &&
		(p.Entries == 0 || entries <= p.Entries) && bytes <= p.Bytes && (p.Age == 0 || age < p.Age)
}

func (p CachePolicy) evict(path string, isDir bool) error {
	if isDir {
		lock, err := TryLock(filepath.Join(path, cmp.Or(p.LockName, lockName)))
		if err != nil {
			return nil // in use, gone, or another user's
		}
		defer lock.Close()
	}
	if p.Remove != nil {
		return p.Remove(path)
	}
	return os.RemoveAll(path)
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
