package deb

import (
	"archive/tar"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// Kind is the type of a payload entry.
type Kind string

// The kinds of entry. Devices and pipes are refused.
const (
	Regular   Kind = "file"
	Directory Kind = "directory"
	Symlink   Kind = "symlink"
	HardLink  Kind = "hardlink"
)

// Entry describes one path of a payload.
type Entry struct {
	Path    string // absolute and clean
	Kind    Kind
	Mode    int64 // permission bits, with setuid, setgid and sticky
	Size    int64
	Link    string // a symlink's text, or a hard link's absolute target
	ModTime time.Time
	// Owner and Group are empty for root.
	Owner, Group string
	UID, GID     int
}

const maxPathLength = 4096

// cleanPath makes an archive name absolute. It refuses names that climb, and
// characters that would start a new line in an index or in dpkg's database.
func cleanPath(name string) (string, error) {
	if len(name) > maxPathLength || hasControlCharacter(name) || slices.Contains(strings.Split(name, "/"), "..") {
		return "", fmt.Errorf("unsafe path %.200q", name)
	}
	return path.Clean("/" + name), nil
}

func hasControlCharacter(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == 0x7f })
}

func entryOf(h *tar.Header) (Entry, error) {
	name, err := cleanPath(h.Name)
	if err != nil {
		return Entry{}, err
	}
	e := Entry{Path: name, Mode: h.Mode & 0o7777, ModTime: h.ModTime, UID: h.Uid, GID: h.Gid}
	if h.Uname != "root" {
		e.Owner = h.Uname
	}
	if h.Gname != "root" {
		e.Group = h.Gname
	}
	switch h.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		e.Kind, e.Size = Regular, h.Size
	case tar.TypeDir:
		e.Kind = Directory
	case tar.TypeSymlink:
		e.Kind, e.Link = Symlink, h.Linkname
		if e.Link == "" || len(e.Link) > maxPathLength || hasControlCharacter(e.Link) {
			err = fmt.Errorf("%s links to the unsafe path %.200q", name, e.Link)
		}
	case tar.TypeLink:
		e.Kind = HardLink
		e.Link, err = cleanPath(h.Linkname)
	default:
		err = fmt.Errorf("%s is a device, pipe or other special file", name)
	}
	return e, err
}

func (e Entry) header() *tar.Header {
	// dpkg refuses the PAX headers that archive/tar would choose for long names.
	h := &tar.Header{
		Format: tar.FormatGNU, Name: "." + e.Path, Mode: e.Mode, ModTime: time.Unix(max(e.ModTime.Unix(), 0), 0),
		Uid: e.UID, Gid: e.GID, Uname: orRoot(e.Owner), Gname: orRoot(e.Group),
	}
	switch e.Kind {
	case Directory:
		h.Typeflag, h.Name = tar.TypeDir, strings.TrimSuffix(h.Name, "/")+"/"
	case Symlink:
		h.Typeflag, h.Linkname = tar.TypeSymlink, e.Link
	case HardLink:
		h.Typeflag, h.Linkname = tar.TypeLink, "."+e.Link
	default:
		h.Typeflag, h.Size = tar.TypeReg, e.Size
	}
	return h
}

func orRoot(name string) string {
	if name == "" {
		return "root"
	}
	return name
}
