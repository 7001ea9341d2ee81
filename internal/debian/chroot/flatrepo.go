package chroot

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"mofedeb/internal/debian/control"
)

// FlatDeb is a package's file, with the control paragraph and the hash that a signed record gives it.
type FlatDeb struct {
	Path    string
	Control control.Paragraph
	SHA256  string
}

// FlatName is the name of a package's copy.
func FlatName(sha256 string) string { return sha256 + ".deb" }

// WriteFlatRepository makes dir, with a copy of each package and a Packages index.
func WriteFlatRepository(dir string, debs []FlatDeb) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var index strings.Builder
	for _, deb := range debs {
		fields := deb.Control
		size, err := deb.copyTo(dir)
		if err != nil {
			return err
		}
		fields.Set("Filename", "./"+FlatName(deb.SHA256))
		fields.Set("Size", strconv.FormatInt(size, 10))
		fields.Set("SHA256", deb.SHA256)
		index.WriteString(fields.String() + "\n")
	}
	return os.WriteFile(filepath.Join(dir, "Packages"), []byte(index.String()), 0o644)
}

func (d FlatDeb) copyTo(dir string) (int64, error) {
	in, err := os.Open(d.Path)
	if err != nil {
		return 0, err
	}
	defer in.Close()
	out, err := os.Create(filepath.Join(dir, filepath.Base(FlatName(d.SHA256))))
	if err != nil {
		return 0, err
	}
	digest := sha256.New()
	size, err := io.Copy(io.MultiWriter(out, digest), in)
	if err == nil && fmt.Sprintf("%x", digest.Sum(nil)) != d.SHA256 {
		err = fmt.Errorf("%s is damaged: its SHA-256 is not the recorded one; restore it from a copy", d.Path)
	}
	return size, errors.Join(err, out.Close())
}
