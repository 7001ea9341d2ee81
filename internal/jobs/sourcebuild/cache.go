package sourcebuild

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/disk"
)

// cacheFormat changes when a build would no longer give what the cache holds.
const cacheFormat = 1

type builder struct {
	Options
	store   *chroot.Store
	done    map[*source]Result
	counter string
	used    []string // cache entries

	toolkitRoots map[string]*chroot.Root
}

func (b *builder) notify(format string, args ...any) {
	b.Progress.Step("Source %s: %s", b.counter, fmt.Sprintf(format, args...))
}

// run takes a source's packages from the cache, or builds them into it.
func (b *builder) run(ctx context.Context, st step) (Result, error) {
	result := st.result(Failed, "")
	if st.err != nil {
		result.Reason = st.err.Error()
		return result, nil
	}
	var earlier []string
	for _, s := range st.after {
		if !b.done[s].OK() {
			result.Status, result.Reason = Blocked, "it is built against "+s.name+", which did not build"
			return result, nil
		}
		earlier = append(earlier, b.done[s].Debs...)
	}
	dir, err := b.entry(st.source, earlier)
	if err != nil {
		return result, err
	}
	lock, err := disk.LockEntry(ctx, dir)
	if err != nil {
		return result, err
	}
	defer lock.Close()

	b.used = append(b.used, dir)
	result.Log = filepath.Join(dir, "build.log")
	finished := filepath.Join(dir, "debs")
	if !b.Rebuild && disk.Intact(finished) {
		b.notify("%s is already built", st.name)
		result.Status, result.Debs = Cached, debsIn(finished)
		return result, nil
	}
	partial := finished + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.Mkdir(partial, 0o755)); err != nil {
		return result, err
	}
	defer os.RemoveAll(partial)
	err = b.compile(ctx, st.source, earlier, partial, result.Log)
	if failure, ok := errors.AsType[*buildFailure](err); ok && ctx.Err() == nil {
		b.notify("%s failed; see %s", st.name, result.Log)
		result.Reason = failure.reason
		return result, nil
	} else if err != nil {
		return result, errors.Join(ctx.Err(), err)
	}
	if err := errors.Join(disk.Seal(partial), os.RemoveAll(finished), os.Rename(partial, finished)); err != nil {
		return result, err
	}
	result.Status, result.Debs = Built, debsIn(finished)
	return result, nil
}

// entry names the cache directory by everything that decides a build's result, except the
// versions of Debian's packages, which the .buildinfo file records.
func (b *builder) entry(s *source, earlier []string) (string, error) {
	key := sha256.New()
	fmt.Fprintf(key, "%d %s %s %s %q %q", cacheFormat, b.Suite, b.Arch, s.sha256, s.extra, s.env)
	sums, err := checksums(earlier)
	fmt.Fprint(key, sums)
	return filepath.Join(b.CacheDir, fmt.Sprintf("%s_%s_%x", s.name, b.Suite, key.Sum(nil)[:8])), err
}

// checksums lists files as sha256sum would in their directory.
func checksums(files []string) (string, error) {
	var list strings.Builder
	for _, file := range files {
		sum, err := disk.SHA256(file)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&list, "%s  %s\n", sum, filepath.Base(file))
	}
	return list.String(), nil
}

func debsIn(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var debs []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".deb" {
			debs = append(debs, filepath.Join(dir, entry.Name()))
		}
	}
	return debs
}
