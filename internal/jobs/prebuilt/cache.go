package prebuilt

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/disk"
	"mofedeb/internal/fetch/blobcache"
)

// A unit is one DKMS package compiled for one kernel, and its entry in the cache.
type unit struct {
	source
	entry string
}

// result is created atomically. build.sh describes its contents.
func (u unit) result() string { return filepath.Join(u.entry, "result") }

func (u unit) cached() bool {
	_, err := os.Stat(u.result())
	return err == nil
}

// dropDamaged deletes a result that is not as it was compiled, so that it is never signed. The entry must be locked.
func (j *job) dropDamaged(u unit) error {
	if !u.cached() || disk.Intact(u.result()) {
		return nil
	}
	j.Progress.Note("the cached modules of %s do not match their checksum, so they are compiled again", u.Name())
	return os.RemoveAll(u.result())
}

func (j *job) cache() string     { return filepath.Join(j.Debian.CacheDir, "modules-v1") }
func (j *job) cacheLimit() int64 { return cmp.Or(j.CacheLimit, blobcache.DefaultLimit) }

// units names each cache entry by a hash of what its modules depend on: our script, the headers, the driver and its own source.
func (j *job) units(p plan) ([]unit, error) {
	headers, err := j.identifyHeaders(p.kernel)
	if err != nil {
		return nil, err
	}
	var units []unit
	var driver string
	for _, s := range p.sources {
		content, err := s.identify()
		if err != nil {
			return nil, err
		}
		driver = cmp.Or(driver, content)
		key := sha256.Sum256(fmt.Appendln(nil, buildScript, j.Debian.Suite, p.kernel, headers, driver, content))
		units = append(units, unit{s, filepath.Join(j.cache(), fmt.Sprintf("%s-%x", s.Name(), key[:16]))})
	}
	return units, nil
}

func (j *job) identifyHeaders(kernel string) (string, error) {
	if len(j.Headers) == 0 {
		headers, found := headersOf(j.suite, kernel)
		if !found {
			return "", fmt.Errorf("%s has no %s%s; if that is not a kernel of Debian's, name its source with --apt-source, or pass its header packages with --headers", j.Debian.Suite, headersPrefix, kernel)
		}
		return headers.Version, nil
	}
	var sums []string
	for _, file := range j.Headers {
		sum, err := disk.SHA256(file)
		if err != nil {
			return "", fmt.Errorf("cannot read a package given with --headers: %w", err)
		}
		sums = append(sums, sum)
	}
	return strings.Join(sums, " "), nil
}

// identify leaves out a package's version and documents, which change with each build of a release.
func (s source) identify() (string, error) {
	if s.fromDebian() {
		return s.version(), nil
	}
	if sum, err := disk.SHA256(s.Path); err != nil || sum != s.SHA256 {
		return "", fmt.Errorf("%s is missing or damaged; run mofedeb repo verify", s.Path)
	}
	pkg, err := deb.Open(s.Path)
	if err != nil {
		return "", err
	}
	defer pkg.Close()
	digest := sha256.New()
	err = pkg.Walk(func(entry deb.Entry, content io.Reader) error {
		if fspath.Within(entry.Path, "/usr/share/doc") {
			return nil
		}
		fmt.Fprintln(digest, entry.Path, entry.Kind, entry.Mode, entry.Link, entry.Size)
		_, err := io.Copy(digest, content)
		return err
	})
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}

func readTree(tree string) (files []deb.File, err error) {
	err = filepath.WalkDir(tree, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		file := deb.File{Path: strings.TrimPrefix(path, tree)}
		switch {
		case info.Mode()&fs.ModeSymlink != 0:
			file.Link, err = os.Readlink(path)
		case !info.Mode().IsRegular():
			err = fmt.Errorf("the build left %s, which is not a file", file.Path)
		default:
			if info.Mode()&0o100 != 0 {
				file.Mode = 0o755
			}
			file.Data, err = os.ReadFile(path)
		}
		files = append(files, file)
		return err
	})
	return files, err
}
