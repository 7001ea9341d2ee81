// Package rootfs reads a directory as if it were the root of the file system.
// Unlike os.Root it follows absolute links, which every installed system has.
package rootfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// A Tree is the directory that stands for "/". Its methods take and return
// absolute paths as a program inside the tree would write them.
type Tree string

const (
	maxLinks    = 40 // the kernel's limit
	maxFileSize = 512 << 20
)

// Live reports whether the tree is the running system's own.
func (t Tree) Live() bool { return t == "/" }

// Real resolves every link in name, and never leaves the tree.
func (t Tree) Real(name string) (string, error) {
	resolved, rest, links := "/", strings.Split(name, "/"), 0
	for len(rest) > 0 {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		if next == resolved {
			continue
		}
		target, err := os.Readlink(filepath.Join(string(t), next))
		if errors.Is(err, syscall.EINVAL) { // not a link
			resolved = next
			continue
		}
		if links++; err == nil && links > maxLinks {
			err = syscall.ELOOP
		}
		if err != nil {
			return "", failure(name, err)
		}
		if path.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved, nil
}

// failure names the path as the caller gave it.
func failure(name string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if errors.Is(err, syscall.ENOTDIR) {
		err = syscall.ENOENT
	}
	return &fs.PathError{Op: "read", Path: name, Err: err}
}

// Host returns the path by which this process reaches name.
func (t Tree) Host(name string) (string, error) {
	resolved, err := t.Real(name)
	if err != nil {
		return "", err
	}
	return filepath.Join(string(t), resolved), nil
}

// Stat follows links.
func (t Tree) Stat(name string) (fs.FileInfo, error) {
	host, err := t.Host(name)
	if err != nil {
		return nil, err
	}
	return os.Stat(host)
}

// Exists reports whether name leads to anything.
func (t Tree) Exists(name string) bool {
	_, err := t.Real(name)
	return err == nil
}

// Open opens a regular file. Anything else could block or have side effects.
func (t Tree) Open(name string) (*os.File, error) {
	host, err := t.Host(name)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(host); err == nil && !info.Mode().IsRegular() {
		return nil, failure(name, errors.New("not a regular file"))
	}
	file, err := os.Open(host)
	if err != nil {
		return nil, failure(name, err)
	}
	return file, nil
}

// Read returns a file's content.
func (t Tree) Read(name string) ([]byte, error) {
	file, err := t.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize))
	if err != nil {
		return nil, failure(name, err)
	}
	return data, nil
}

// Text returns a file's content without surrounding space or a byte order mark.
func (t Tree) Text(name string) (string, error) {
	data, err := t.Read(name)
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")), err
}

// Value is like Text, but returns "" if the file cannot be read.
func (t Tree) Value(name string) string {
	text, _ := t.Text(name)
	return text
}

// Tail returns at most the last size bytes of a file, or "" if it cannot be read.
func (t Tree) Tail(name string, size int64) string {
	file, err := t.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-size, io.SeekEnd) // a shorter file is read from its start
	data, _ := io.ReadAll(io.LimitReader(file, size))
	return string(data)
}

// Files returns the regular files below dir, and follows no link in it.
func (t Tree) Files(dir string) []string {
	host, err := t.Host(dir)
	if err != nil {
		return nil
	}
	var files []string
	_ = fs.WalkDir(os.DirFS(host), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files = append(files, path.Join(dir, name))
		}
		return nil
	})
	return files
}

// Link returns the target of the link name, or "" if it is none.
func (t Tree) Link(name string) string {
	dir, err := t.Host(path.Dir(name))
	if err != nil {
		return ""
	}
	target, _ := os.Readlink(filepath.Join(dir, path.Base(name)))
	return target
}

// List returns the sorted names in a directory. One that is absent is empty.
func (t Tree) List(dir string) ([]string, error) {
	host, err := t.Host(dir)
	var entries []os.DirEntry
	if err == nil {
		entries, err = os.ReadDir(host)
	}
	if err != nil {
		if err = failure(dir, err); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return nil, err
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, nil
}

// Glob returns the paths below dir that match pattern and can be listed.
// Wildcards in dir itself are taken literally.
func (t Tree) Glob(dir, pattern string) []string {
	first, rest, deeper := strings.Cut(pattern, "/")
	names := []string{first}
	if strings.ContainsAny(first, "*?[") {
		names, _ = t.List(dir)
	}
	var found []string
	for _, name := range names {
		if ok, _ := path.Match(first, name); !ok {
			continue
		}
		full := strings.TrimSuffix(dir, "/") + "/" + name
		if deeper {
			found = append(found, t.Glob(full, rest)...)
		} else if t.Exists(full) {
			found = append(found, full)
		}
	}
	return found
}
