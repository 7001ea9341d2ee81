package repostore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"mofedeb/internal/disk"
)

// These names exist only while a process works in the repository, or after it was killed.
const (
	lockName      = ".lock"
	scratchName   = ".scratch"
	stagingName   = ".staging"
	committedName = ".committed"
)

// Dir is a locked repository directory. The kernel drops the lock with its holder, so none goes stale.
type Dir struct {
	Path    string
	lock    *os.File
	created []string
}

// Lock creates the directory path if needed, waits for its lock, and finishes any interrupted
// change. It calls notify when it has to wait or finish a change.
func Lock(ctx context.Context, path string, notify func(string)) (*Dir, error) {
	d := &Dir{Path: path}
	if err := d.takeLock(ctx, notify); err != nil {
		d.Close()
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	if err := d.recover(notify); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Hold reads the catalog in path, and blocks publishers until held is closed. If the caller cannot write there, it takes no lock.
func Hold(ctx context.Context, path string, notify func(string)) (catalog *Catalog, held io.Closer, err error) {
	d := &Dir{Path: path}
	if _, err := os.Stat(path); err == nil {
		if locked, err := Lock(ctx, path, notify); err == nil {
			d = locked
		} else if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
			return nil, nil, err
		}
	}
	if catalog, err = ReadCatalog(path); err != nil {
		d.Close()
		return nil, nil, err
	}
	return catalog, d, nil
}

// takeLock locks a file rather than the directory, because only that reaches other NFS clients.
func (d *Dir) takeLock(ctx context.Context, notify func(string)) (err error) {
	name := filepath.Join(d.Path, lockName)
	d.lock, err = disk.Remaking(func() (*os.File, error) {
		created, err := makeDirs(d.Path)
		d.created = append(d.created, created...)
		if err != nil {
			return nil, err
		}
		if lock, err := disk.TryLock(name); !errors.Is(err, disk.ErrBusy) {
			return lock, err
		}
		notify(fmt.Sprintf("waiting for another mofedeb to finish with %s", d.Path))
		return disk.LockExclusive(ctx, name)
	})
	return err
}

func (d *Dir) recover(notify func(string)) error {
	if err := os.RemoveAll(filepath.Join(d.Path, scratchName)); err != nil {
		notify(fmt.Sprintf("warning: cannot remove an earlier run's temporary files: %v", err))
	}
	if err := os.RemoveAll(filepath.Join(d.Path, stagingName)); err != nil {
		return err
	}
	if !Interrupted(d.Path) {
		return nil
	}
	notify(fmt.Sprintf("finishing an interrupted publish in %s", d.Path))
	return d.apply()
}

// Interrupted reports whether dir holds a committed change that is not all in place yet.
func Interrupted(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, committedName))
	return err == nil
}

// CheckUnused fails if a first publish would overwrite someone else's files.
func (d *Dir) CheckUnused() error {
	for _, name := range []string{"dists", "pool", "releases", PageName, SourcesName, KeyringName} {
		if _, err := os.Lstat(filepath.Join(d.Path, name)); err == nil {
			return fmt.Errorf("%s holds %s but no %s, so it is not a mofedeb repository; choose a new or empty directory", d.Path, name, CatalogName)
		}
	}
	return nil
}

// TempDir returns a new private directory on the repository's file system, which Close removes.
func (d *Dir) TempDir() (string, error) {
	scratch := filepath.Join(d.Path, scratchName)
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(scratch, "")
}

// Close releases the lock, and removes the directories that Lock created if they are still empty.
func (d *Dir) Close() error {
	var err error
	if d.lock != nil {
		err = errors.Join(os.RemoveAll(filepath.Join(d.Path, scratchName)), os.Remove(d.lock.Name()))
		defer d.lock.Close()
		d.lock = nil
	}
	removeEmpty(d.created)
	d.created = nil
	return err
}

// makeDirs creates path and its parents, and returns those it made, outermost first.
// They are readable whatever the umask, since apt and web servers run as other users.
func makeDirs(path string) ([]string, error) {
	if info, err := os.Stat(path); err == nil {
		if !info.IsDir() {
			return nil, fmt.Errorf("%s is not a directory", path)
		}
		return nil, nil
	} else if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return nil, err
	}
	created, err := makeDirs(filepath.Dir(path))
	if err != nil {
		return created, err
	}
	if err := os.Mkdir(path, 0o777); errors.Is(err, fs.ErrExist) {
		return created, nil
	} else if err != nil {
		return created, err
	}
	info, err := os.Stat(path)
	if err == nil && info.Mode()&0o055 != 0o055 {
		err = os.Chmod(path, info.Mode()|0o055)
	}
	return append(created, path), err
}

func removeEmpty(dirs []string) {
	for _, dir := range slices.Backward(dirs) {
		_ = syscall.Rmdir(dir) // A directory in use stays.
	}
}
