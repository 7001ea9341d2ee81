package repostore

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/disk"
)

// ownName matches the debs, records and indexes that a repository writes, and captures the hash in their paths.
var ownName = regexp.MustCompile(`^(?:pool/[^/]+/([0-9a-f]{16})/[a-z0-9.+-]+_[^_/]+_[a-z0-9]+\.deb|` +
	`releases/[^/]+/([0-9a-f]{16})/(?:release|contents|manifest)\.json|dists/.+/by-hash/SHA256/([0-9a-f]{64}))$`)

// Sweep deletes the files that the repository wrote and inventory no longer lists, and returns their size.
func (d *Dir) Sweep(inventory *Inventory) (size int64, err error) {
	wanted := map[string]bool{}
	for _, file := range inventory.Files {
		wanted[file.Path] = true
	}
	for _, top := range []string{"dists", "pool", "releases"} {
		names, err := listFiles(d.Path, top)
		if err != nil {
			return size, err
		}
		for _, name := range names {
			if _, pruned := slices.BinarySearch(inventory.Pruned, name); wanted[name] || !pruned && !d.wrote(name) {
				continue
			}
			target := filepath.Join(d.Path, name)
			info, err := os.Lstat(target)
			if err == nil {
				err = os.Remove(target)
			}
			if err != nil {
				return size, err
			}
			size += info.Size()
			removeEmpty([]string{filepath.Dir(filepath.Dir(target)), filepath.Dir(target)})
		}
	}
	return size, nil
}

// wrote reports whether a file that no record names is the repository's own: it has the name and the hash that its path promises.
func (d *Dir) wrote(name string) bool {
	match := ownName.FindStringSubmatch(name)
	if match == nil || strings.HasPrefix(name, "pool/") && !strings.HasPrefix(path.Base(name), strings.Split(name, "/")[1]+"_") {
		return false
	}
	sum, err := disk.SHA256(filepath.Join(d.Path, name))
	return err == nil && strings.HasPrefix(sum, strings.Join(match[1:], ""))
}
