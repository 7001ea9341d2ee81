package prebuilt

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/disk"
)

// compiled is the content of a package of modules.
type compiled struct {
	files []deb.File
	// hash is the digest, such as sha256, that the kernel expects in a signature. It is empty if it checks none.
	hash string
}

// compile returns the modules of a plan, and compiles only the DKMS packages that the cache lacks.
func (j *job) compile(ctx context.Context, p plan, work string) (compiled, error) {
	units, err := j.units(p)
	if err != nil {
		return compiled{}, err
	}
	var entries []string
	for _, u := range units {
		lock, err := disk.LockEntry(ctx, u.entry)
		if err != nil {
			return compiled{}, err
		}
		defer lock.Close()
		if err := j.dropDamaged(u); err != nil {
			return compiled{}, err
		}
		if entries = append(entries, u.entry); u.cached() {
			j.Progress.Step("Taking %s for %s from the cache", u.Name(), p.kernel)
		}
	}
	if slices.ContainsFunc(units, func(u unit) bool { return !u.cached() }) {
		if err := j.compileMissing(ctx, p, units, work); err != nil {
			return compiled{}, err
		}
	}
	var made compiled
	for _, u := range units {
		files, err := readTree(filepath.Join(u.result(), "tree"))
		if err != nil {
			return compiled{}, err
		}
		// As under DKMS, a later package's module takes the place of the driver's dummy.
		made.files = slices.DeleteFunc(made.files, func(old deb.File) bool {
			return slices.ContainsFunc(files, func(file deb.File) bool { return file.Path == old.Path })
		})
		made.files = append(made.files, files...)
	}
	hash, err := os.ReadFile(filepath.Join(units[0].result(), "hash"))
	made.hash = strings.TrimSpace(string(hash))
	return made, errors.Join(err, disk.TrimCache(j.cache(), disk.CachePolicy{Bytes: j.cacheLimit(), Keep: entries}))
}
