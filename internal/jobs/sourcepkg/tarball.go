package sourcepkg

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/disk"
)

// file is a member of a source tarball.
type file struct {
	name       string
	data       []byte
	from       string // a file to copy, instead of data
	link       string // the target of a symbolic link, instead of data
	executable bool
}

// writeTarballs returns their paths, in the order of the .dsc.
func (s *source) writeTarballs(dir string) ([]string, error) {
	debian, err := s.debianFiles()
	if err != nil {
		return nil, err
	}
	// All revisions of a version share the names of the .orig tarballs, so their bytes must never change.
	readme, always := []file{{name: "README", data: []byte("This package is generated: see debian/README.source.\n")}}, time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	version := control.WithoutEpoch(s.version)
	stem := filepath.Join(dir, s.name+"_")
	if debiandoc.IsNative(version) {
		whole := stem + version + ".tar.gz"
		return []string{whole}, writeTarball(whole, s.name+"-"+version, append(readme, debian...), s.time, gzip.DefaultCompression)
	}
	upstream := version[:strings.LastIndex(version, "-")]
	names := []string{stem + upstream + ".orig.tar.gz"}
	if s.Compiled != nil {
		names[0], err = s.copyOrig(stem + upstream)
	} else {
		err = writeTarball(names[0], s.name+"-"+upstream, readme, always, gzip.NoCompression)
	}
	if b := s.first(); err == nil && s.Compiled == nil && b.VendorDeb != "" { // a deb is compressed already
		names = append(names, stem+upstream+".orig-"+path.Dir(b.product.VendorDeb)+".tar.gz")
		err = writeTarball(names[1], "", []file{{name: b.product.VendorDeb, from: b.VendorDeb}}, always, gzip.NoCompression)
	}
	if err != nil {
		return nil, err
	}
	packaging := stem + version + ".debian.tar.gz"
	return append(names, packaging), writeTarball(packaging, "", debian, s.time, gzip.DefaultCompression)
}

func writeTarball(name, top string, files []file, modified time.Time, level int) error {
	return disk.StreamAtomic(name, 0o644, func(out io.Writer) error {
		compressed, err := gzip.NewWriterLevel(out, level)
		if err != nil {
			return err
		}
		t := tarball{tar.NewWriter(compressed), modified, map[string]bool{".": true}}
		for _, f := range files {
			if err := t.add(path.Join(top, f.name), f); err != nil {
				return err
			}
		}
		if err := t.Close(); err != nil {
			return err
		}
		return compressed.Close()
	})
}

type tarball struct {
	*tar.Writer
	modified    time.Time
	directories map[string]bool
}

func (t tarball) add(name string, f file) error {
	if err := t.addDirectory(path.Dir(name)); err != nil {
		return err
	}
	header := tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(f.data)), ModTime: t.modified, Format: tar.FormatGNU}
	if f.executable {
		header.Mode = 0o755
	}
	if f.link != "" {
		header.Typeflag, header.Linkname = tar.TypeSymlink, f.link
	}
	var content io.Reader = bytes.NewReader(f.data)
	if f.from != "" {
		in, err := os.Open(f.from)
		if err != nil {
			return err
		}
		defer in.Close()
		info, err := in.Stat()
		if err != nil {
			return err
		}
		content, header.Size = in, info.Size()
	}
	if err := t.WriteHeader(&header); err != nil {
		return err
	}
	_, err := io.Copy(t.Writer, content)
	return err
}

func (t tarball) addDirectory(name string) error {
	if t.directories[name] {
		return nil
	}
	t.directories[name] = true
	if err := t.addDirectory(path.Dir(name)); err != nil {
		return err
	}
	return t.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755, ModTime: t.modified, Format: tar.FormatGNU})
}
