// Package unpack turns an archive, recognised by its content, or a directory into a set of named files.
//
// No name from an archive is ever used as a path, and no link is ever created: each file is stored under its base name
// in a numbered directory, so nothing can be written outside the work directory.
package unpack

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// A File is a regular file on disk.
type File struct {
	Path string
	Size int64
}

// A Tree maps clean, relative, slash-separated names to files. Links to files appear as those files.
type Tree map[string]File

// Names returns the tree's names in order.
func (t Tree) Names() []string {
	return slices.Sorted(maps.Keys(t))
}

// Directory lists a directory where it is, copying nothing.
func Directory(dir string, limits Limits) (Tree, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, err
	}
	tree, entries := Tree{}, 0
	err = filepath.WalkDir(root, func(full string, entry fs.DirEntry, err error) error {
		if err != nil || full == root {
			return err
		}
		name := strings.TrimPrefix(full[len(root):], "/")
		if entries++; entries > limits.Entries {
			return limits.tooManyEntries()
		}
		if isLitter(name) {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if info, err := os.Stat(full); err == nil && info.Mode().IsRegular() {
			tree[name] = File{Path: full, Size: info.Size()}
		}
		return nil
	})
	return tree, err
}

// cleanName normalises an entry's name, and refuses unsafe names.
func cleanName(raw string) (string, error) {
	name := path.Clean(strings.ReplaceAll(raw, `\`, "/"))
	if path.IsAbs(name) || name == ".." || strings.HasPrefix(name, "../") {
		return "", fmt.Errorf("%w: entry %.200q points outside the archive", ErrUnsafe, raw)
	}
	if len(name) > 4096 || len(path.Base(name)) > 255 || strings.ContainsFunc(name, unicode.IsControl) && !isLitter(name) {
		return "", fmt.Errorf("%w: entry %.200q has an impossible name", ErrUnsafe, raw)
	}
	return name, nil
}

// isLitter recognises what macOS, Windows and version control leave in a directory.
func isLitter(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if strings.HasPrefix(part, "._") || strings.HasSuffix(part, ":Zone.Identifier") ||
			slices.Contains([]string{"__MACOSX", ".DS_Store", "Icon\r", "Thumbs.db", "desktop.ini", ".git", "lost+found"}, part) {
			return true
		}
	}
	return false
}
