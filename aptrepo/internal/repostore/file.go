// Package repostore is the stored form of a repository: its signed catalog, the
// records of its releases, its lock, and the transaction that changes its files.
// The repository on disk and its remote copies share it.
package repostore

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// The files at the top of a repository.
const (
	CatalogName = "catalog.asc"
	KeyringName = "mofedeb-archive-keyring.gpg"
	SourcesName = "mofedeb.sources"
	PageName    = "index.html"
)

// File names a file of the repository and its content.
type File struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Describe returns the File that holds data at name.
func Describe(name string, data []byte) File {
	sum := sha256.Sum256(data)
	return File{Path: name, Size: int64(len(data)), SHA256: hex.EncodeToString(sum[:])}
}

// Addressed returns a content-addressed path below dir.
func Addressed(dir, sha256, name string) string { return path.Join(dir, sha256[:16], name) }

// ByHash returns the copy of an index that apt asks for by its hash.
func (f File) ByHash() File {
	f.Path = path.Join(path.Dir(f.Path), "by-hash/SHA256", f.SHA256)
	return f
}

var (
	immutablePath = regexp.MustCompile(`^((pool|releases)/[^/]+/[0-9a-f]{16}/[^/]+|dists/.+/by-hash/SHA256/[0-9a-f]{64})$`)
	sha256Hex     = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// Immutable reports whether name holds its content's hash, and so is written once.
func Immutable(name string) bool { return immutablePath.MatchString(name) }

// IsSHA256 reports whether s is a SHA-256 sum in lower-case hexadecimal.
func IsSHA256(s string) bool { return sha256Hex.MatchString(s) }

// Stage orders the files of a change so that none appears before the files it names.
type Stage int

// The stages, in order. The catalog records that a version is taken before any client can see it.
const (
	StageImmutable Stage = iota
	StageCatalog
	StageMutable
	StageInRelease
)

// StageOf returns the stage of the file name.
func StageOf(name string) Stage {
	switch {
	case Immutable(name):
		return StageImmutable
	case name == CatalogName:
		return StageCatalog
	case path.Base(name) == "InRelease":
		return StageInRelease
	}
	return StageMutable
}

// Published reports whether name is a path that a repository could have.
func Published(name string) bool {
	switch name {
	case CatalogName, KeyringName, SourcesName, PageName:
		return true
	}
	return fs.ValidPath(name) && !strings.Contains(name, "/.") && (strings.HasPrefix(name, "dists/") || Immutable(name))
}

// Headers returns the Content-Type and Cache-Control to serve name with.
func Headers(name string) (contentType, cacheControl string) {
	contentType, cacheControl = "application/octet-stream", "no-cache"
	switch base := path.Base(name); {
	case name == PageName:
		contentType = "text/html; charset=utf-8"
	case name == SourcesName, name == CatalogName, base == "InRelease", base == "Release", base == "Packages", base == "Sources":
		contentType = "text/plain; charset=utf-8"
	case path.Ext(name) == ".json":
		contentType = "application/json"
	}
	if Immutable(name) {
		cacheControl = "max-age=31536000, immutable"
	}
	return contentType, cacheControl
}

// validate refuses paths that would let a downloaded catalog write outside the repository's directory.
func (f File) validate() error {
	if !Published(f.Path) || f.Path == CatalogName || f.Size < 0 || !IsSHA256(f.SHA256) {
		return fmt.Errorf("bad entry for the file %q", f.Path)
	}
	return nil
}

// Copy copies r to w, and fails unless it was exactly f's content.
func (f File) Copy(w io.Writer, r io.Reader) error {
	digest := sha256.New()
	n, err := io.Copy(io.MultiWriter(w, digest), io.LimitReader(r, f.Size+1))
	switch sum := hex.EncodeToString(digest.Sum(nil)); {
	case err != nil:
		return err
	case n > f.Size:
		return fmt.Errorf("%s is longer than the recorded %d bytes", f.Path, f.Size)
	case n < f.Size:
		return fmt.Errorf("%s is truncated: %d of %d bytes", f.Path, n, f.Size)
	case sum != f.SHA256:
		return fmt.Errorf("%s has SHA256 %s, not the recorded %s", f.Path, sum, f.SHA256)
	}
	return nil
}

// Check fails unless the repository in dir holds f intact.
func (f File) Check(dir string) error {
	in, err := os.Open(filepath.Join(dir, f.Path))
	if err != nil {
		return err
	}
	defer in.Close()
	return f.Copy(io.Discard, in)
}

// Reader returns the checked content of a small file.
type Reader func(File) ([]byte, error)

// DirReader reads from the repository in dir.
func DirReader(dir string) Reader {
	return func(f File) ([]byte, error) {
		data, err := os.ReadFile(filepath.Join(dir, f.Path))
		if err != nil {
			return nil, err
		}
		if Describe(f.Path, data) != f {
			return nil, fmt.Errorf("%s is not the file that the catalog records", filepath.Join(dir, f.Path))
		}
		return data, nil
	}
}
