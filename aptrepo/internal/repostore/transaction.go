package repostore

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Transaction changes a repository's files so that a client sees a whole state at every moment.
//
// Everything that needs disk space is written under .staging. Renaming that to .committed is the point of no
// return; then each file is renamed into place, stage by stage. Whoever locks the directory
// next discards a .staging and finishes a .committed, and needs no key for either.
// Several goroutines may stage files at once.
type Transaction struct {
	dir     *Dir
	mu      sync.Mutex
	claimed map[string]bool
}

// Begin starts a transaction. The caller defers Discard.
func (d *Dir) Begin() (*Transaction, error) {
	if err := d.apply(); err != nil {
		return nil, err
	}
	return &Transaction{dir: d, claimed: map[string]bool{}}, os.Mkdir(filepath.Join(d.Path, stagingName), 0o777)
}

// Discard drops whatever was not committed.
func (t *Transaction) Discard() { os.RemoveAll(filepath.Join(t.dir.Path, stagingName)) }

// claim returns where to stage file, or "" if it is staged or in place already.
func (t *Transaction) claim(file File) (string, error) {
	t.mu.Lock()
	claimed := t.claimed[file.Path]
	t.claimed[file.Path] = true
	t.mu.Unlock()
	if claimed || file.Check(t.dir.Path) == nil {
		return "", nil
	}
	staged := filepath.Join(t.dir.Path, stagingName, file.Path)
	return staged, os.MkdirAll(filepath.Dir(staged), 0o777)
}

// Put stages data as the file name.
func (t *Transaction) Put(name string, data []byte) (File, error) {
	file := Describe(name, data)
	_, err := t.Fetch(file, func(w io.Writer) error {
		_, err := bytes.NewReader(data).WriteTo(w)
		return err
	})
	return file, err
}

// Fetch stages what write writes, and reports whether it had to. The caller checks the content.
func (t *Transaction) Fetch(file File, write func(io.Writer) error) (bool, error) {
	staged, err := t.claim(file)
	if staged == "" || err != nil {
		return false, err
	}
	return true, create(staged, write)
}

// Import stages the file at source, which must have file's content, as a hard link where it can.
func (t *Transaction) Import(file File, source string) error {
	staged, err := t.claim(file)
	if staged == "" || err != nil {
		return err
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	file.Path = source
	if info, err := os.Lstat(source); err == nil && info.Mode() == 0o644 && os.Link(source, staged) == nil {
		return errors.Join(file.Copy(io.Discard, in), in.Sync())
	}
	return create(staged, func(w io.Writer) error { return file.Copy(w, in) })
}

func create(name string, write func(io.Writer) error) error {
	out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer out.Close()
	if err := write(out); err != nil {
		return err
	}
	return errors.Join(out.Chmod(0o644), out.Sync(), out.Close())
}

// Reader reads files as they will be after the commit.
func (t *Transaction) Reader() Reader {
	return func(file File) ([]byte, error) {
		if data, err := DirReader(filepath.Join(t.dir.Path, stagingName))(file); err == nil {
			return data, nil
		}
		return DirReader(t.dir.Path)(file)
	}
}

// Commit puts the staged files in place.
func (t *Transaction) Commit() error {
	staging := filepath.Join(t.dir.Path, stagingName)
	made, err := t.prepare(staging)
	if err == nil {
		err = os.Rename(staging, filepath.Join(t.dir.Path, committedName))
	}
	if err != nil {
		removeEmpty(made)
		return err
	}
	if err := syncDir(t.dir.Path); err != nil {
		return err
	}
	return t.dir.apply()
}

// prepare syncs the staged directories, then creates and returns the destination directories. Creating them after the commit
// could fail on a full disk, and the unfinished change would then block the prune that frees space.
func (t *Transaction) prepare(staging string) (made []string, err error) {
	// Create no directories before the first publish commits: if it were killed, they would look like someone else's files.
	_, unpublished := os.Lstat(filepath.Join(t.dir.Path, CatalogName))
	err = fs.WalkDir(os.DirFS(staging), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if err := syncDir(filepath.Join(staging, name)); err != nil || unpublished != nil {
			return err
		}
		target := filepath.Join(t.dir.Path, name)
		created, err := makeDirs(target)
		if made = append(made, created...); err != nil || created == nil {
			return err
		}
		return syncDir(filepath.Dir(target))
	})
	return made, err
}

func (d *Dir) apply() error {
	if !Interrupted(d.Path) {
		return nil
	}
	committed := filepath.Join(d.Path, committedName)
	names, err := listFiles(committed, ".")
	if err != nil {
		return err
	}
	slices.SortFunc(names, compareStages)
	touched := map[string]bool{}
	for i, name := range names {
		target := filepath.Join(d.Path, name)
		err := place(filepath.Join(committed, name), target, touched)
		if err == nil && (i == len(names)-1 || StageOf(names[i+1]) != StageOf(name)) {
			// After a power cut, no stage may be on disk without the one before it.
			for dir := range touched {
				err = errors.Join(err, syncDir(dir))
			}
			clear(touched)
		}
		if err != nil {
			return fmt.Errorf("the publish is half done, which harms no client; fix the cause and run the command again: %w", err)
		}
	}
	return os.RemoveAll(committed)
}

func place(staged, target string, touched map[string]bool) error {
	created, err := makeDirs(filepath.Dir(target))
	if err != nil {
		return err
	}
	for _, name := range append(created, target) {
		touched[filepath.Dir(name)] = true
	}
	// If-Modified-Since counts whole seconds: a client would miss a second change within one.
	if old, err := os.Stat(target); err == nil {
		modified := time.Now()
		if modified.Unix() <= old.ModTime().Unix() {
			modified = time.Unix(old.ModTime().Unix()+1, 0)
		}
		if err := os.Chtimes(staged, time.Time{}, modified); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return os.Rename(staged, target)
}

func syncDir(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// listFiles returns the files below root/sub, relative to root.
func listFiles(root, sub string) ([]string, error) {
	var names []string
	err := fs.WalkDir(os.DirFS(root), sub, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	return names, err
}
