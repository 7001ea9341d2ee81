package toolpkg

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"mofedeb/internal/disk"
)

// Enough for two architectures across an upgrade.
const cacheEntries = 4

// Bytes returns the .deb file, and caches it in cacheDir. If the cache is damaged
// or the disk is full, the file is just compressed again.
func (p *Package) Bytes(cacheDir string) ([]byte, error) {
	dir := filepath.Join(cacheDir, "tool")
	entry := filepath.Join(dir, p.FileName()+".cached")
	// An entry is the package, followed by its SHA256.
	if stored, _ := os.ReadFile(entry); len(stored) > sha256.Size {
		data := stored[:len(stored)-sha256.Size]
		if sha256.Sum256(data) == [sha256.Size]byte(stored[len(data):]) {
			return data, nil
		}
	}
	var data bytes.Buffer
	if err := p.Write(&data); err != nil {
		return nil, fmt.Errorf("making %s: %w", p.FileName(), err)
	}
	sum := sha256.Sum256(data.Bytes())
	if disk.WriteAtomic(entry, slices.Concat(data.Bytes(), sum[:]), 0o644) == nil {
		_ = disk.TrimCache(dir, disk.CachePolicy{Entries: cacheEntries})
	}
	return data.Bytes(), nil
}
