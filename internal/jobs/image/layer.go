package image

import (
	"archive/tar"
	"fmt"
	"io"
	"path"
	"strings"
	"time"
)

// A layer is a tar stream being laid over a rootFS, which it keeps up to date.
type layer struct {
	archive *tar.Writer
	root    *rootFS
	time    time.Time
	written map[string]bool
}

// add writes one entry at name, a path whose directories hold no symlinks.
func (l *layer) add(name string, header tar.Header, content io.Reader) error {
	isDir := header.Typeflag == tar.TypeDir
	if l.written[name] {
		return fmt.Errorf("two packages ship %s", name)
	}
	if strings.HasPrefix(path.Base(name), whiteout) {
		return fmt.Errorf("%s cannot be stored in an image, where its name means a deletion", name)
	}
	if err := l.addDirectory(path.Dir(name)); err != nil {
		return err
	}
	header.Name, header.Format = name[1:], tar.FormatPAX
	header.AccessTime, header.ChangeTime = time.Time{}, time.Time{}
	if isDir {
		header.Name += "/"
	}
	l.written[name], l.root.entries[name] = true, &header
	if err := l.archive.WriteHeader(&header); err != nil || header.Typeflag != tar.TypeReg {
		return err
	}
	_, err := io.Copy(l.archive, content)
	return err
}

// addDirectory repeats a directory of the base, whose owner and mode some runtimes would otherwise reset.
func (l *layer) addDirectory(name string) error {
	if name == "/" || l.written[name] && l.root.is(name, tar.TypeDir) {
		return nil
	}
	header := l.root.entries[name]
	if header == nil {
		header = &tar.Header{Typeflag: tar.TypeDir, Mode: 0o755, ModTime: l.time}
	}
	if header.Typeflag != tar.TypeDir {
		return fmt.Errorf("%s is needed as a directory, and is a file in the image", name)
	}
	return l.add(name, *header, nil)
}

func (l *layer) addFile(name string, mode int64, content string) error {
	return l.add(name, tar.Header{Typeflag: tar.TypeReg, Mode: mode, Size: int64(len(content)), ModTime: l.time}, strings.NewReader(content))
}

const whiteout = ".wh."

// remove hides a file of the base, unless this layer has replaced it or it leads to a directory.
func (l *layer) remove(name string) error {
	if l.written[name] || l.root.entries[name] == nil || l.root.is(l.root.resolve(name), tar.TypeDir) {
		return nil
	}
	if err := l.addDirectory(path.Dir(name)); err != nil {
		return err
	}
	delete(l.root.entries, name)
	return l.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: path.Join(path.Dir(name), whiteout+path.Base(name))[1:], ModTime: l.time})
}
