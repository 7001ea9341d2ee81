// Package blobcache keeps downloads under their SHA256. Every hit is hashed again, so damage costs only a download.
package blobcache

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"mofedeb/internal/disk"
	"mofedeb/internal/fetch/download"
)

// DefaultLimit holds about a dozen of the largest bundles.
const DefaultLimit = 8 << 30

// A Cache is safe for concurrent use, also by several processes. Its files stay until Close.
type Cache struct {
	dir   string
	limit int64
	inUse *os.File
}

// A Blob is a file in the cache.
type Blob struct {
	Path, SHA256 string
}

// A reference remembers what a URL gave last time. One that cannot be read is a miss.
type reference struct {
	Format    int    `json:"format"`
	SHA256    string `json:"sha256"`
	Validator string `json:"validator"`
}

// Open opens or creates the cache in dir. A limit of zero means DefaultLimit.
func Open(ctx context.Context, dir string, limit int64) (*Cache, error) {
	if limit <= 0 {
		limit = DefaultLimit
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	inUse, err := disk.LockShared(ctx, filepath.Join(dir, "lock"))
	if err != nil {
		return nil, err
	}
	return &Cache{dir: dir, limit: limit, inUse: inUse}, nil
}

// Fetch returns the file at url. With opts.SHA256 set, a hit needs no network; without, the server is asked whether the file changed.
func (c *Cache) Fetch(ctx context.Context, url string, opts download.Options) (Blob, error) {
	if opts.SHA256 != "" {
		blob := c.blob(opts.SHA256)
		if blob.usable() {
			return blob, nil
		}
		_, err := download.File(ctx, url, blob.Path, opts)
		return blob, err
	}

	name := c.nameOf(url)
	turn, err := disk.LockExclusive(ctx, name+".lock")
	if err != nil {
		return Blob{}, err
	}
	defer turn.Close()
	var ref reference
	if data, err := os.ReadFile(name + ".json"); err == nil && json.Unmarshal(data, &ref) == nil && ref.Format == 1 && c.blob(ref.SHA256).usable() {
		if ref.Validator == "" { // the server cannot say, and a release does not change
			return c.blob(ref.SHA256), nil
		}
		opts.Unless = ref.Validator
	}
	result, err := download.File(ctx, url, name, opts)
	if errors.Is(err, download.ErrUnchanged) {
		return c.blob(ref.SHA256), nil
	} else if err != nil {
		return Blob{}, err
	}
	blob := c.blob(result.SHA256)
	if err := os.Rename(name, blob.Path); err != nil {
		return Blob{}, err
	}
	data, err := json.Marshal(reference{Format: 1, SHA256: result.SHA256, Validator: result.Validator})
	if err != nil {
		return Blob{}, err
	}
	return blob, os.WriteFile(name+".json", data, 0o644)
}

// Forget makes the next Fetch of url download it again. It is for a download that turned out to be no use.
func (c *Cache) Forget(url string) {
	os.Remove(c.nameOf(url) + ".json")
}

// Close removes the files used longest ago until the cache is within its limit, unless someone else is using it.
func (c *Cache) Close() error {
	c.inUse.Close()
	alone, err := disk.TryLock(c.inUse.Name())
	if errors.Is(err, disk.ErrBusy) {
		return nil
	} else if err != nil {
		return err
	}
	defer alone.Close()
	return disk.TrimCache(c.dir, disk.CachePolicy{Bytes: c.limit})
}

func (c *Cache) nameOf(url string) string {
	return filepath.Join(c.dir, fmt.Sprintf("url-%x", sha256.Sum256([]byte(url))))
}

func (c *Cache) blob(digest string) Blob {
	digest = strings.ToLower(digest)
	return Blob{Path: filepath.Join(c.dir, "sha256-"+filepath.Base(digest)), SHA256: digest}
}

// usable checks the blob and marks it as recently used.
func (b Blob) usable() bool {
	if digest, err := disk.SHA256(b.Path); err != nil || digest != b.SHA256 {
		return false
	}
	now := time.Now()
	_ = os.Chtimes(b.Path, now, now) // at worst it is evicted early
	return true
}
