package aptrepo

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
)

// Package is a deb to publish. The repository checks its size, hash and framing, but does not unpack its payload.
type Package struct {
	// Path is the file. It may be hard-linked into the pool, so do not write to it afterwards.
	Path string
	// Control is the package's control file.
	Control control.Paragraph
	Size    int64
	// SHA256 is in lower-case hexadecimal.
	SHA256 string
	// Files are the paths that it ships, directories aside, with or without a leading slash.
	Files           []string
	Licence         string
	Redistributable bool
	// VendorScripts holds a hash for each maintainer script of the vendor's original, by name (postinst).
	VendorScripts map[string]string
}

func (p Package) stored() (none repostore.Package, err error) {
	paragraph := p.Control
	// These are the index's to state.
	paragraph.Delete("Filename", "Size", "MD5sum", "SHA1", "SHA256", "SHA512")
	stored := repostore.Package{
		Name: paragraph.Get("Package"), Version: paragraph.Get("Version"), Architecture: paragraph.Get("Architecture"),
		Control: paragraph,
		Licence: p.Licence, Redistributable: p.Redistributable, VendorScripts: p.VendorScripts,
	}
	if err := paragraph.CheckIdentity(); err != nil {
		return none, err
	}
	if !repostore.IsSHA256(p.SHA256) {
		return none, fmt.Errorf("bad SHA256 %q", p.SHA256)
	}
	name := plainName(stored.Name + "_" + stored.Version + "_" + stored.Architecture + ".deb")
	stored.File = repostore.File{Path: repostore.Addressed(path.Join("pool", plainName(stored.Name)), p.SHA256, name), Size: p.Size, SHA256: p.SHA256}
	return stored, nil
}

// contents returns the paths as a Contents index spells them. That format has no way to write a line break.
func (p Package) contents() []string {
	paths := []string{}
	for _, name := range p.Files {
		if !strings.HasSuffix(name, "/") && !strings.Contains(name, "\n") {
			paths = append(paths, strings.TrimPrefix(path.Clean("/"+name), "/"))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// checkFile catches a deb that was cut short before its hash was taken, or is not the one described.
func checkFile(name string, described repostore.Package) error {
	file, err := deb.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	for field, want := range map[string]string{"Package": described.Name, "Version": described.Version, "Architecture": described.Architecture} {
		if got := file.Control.Get(field); got != want {
			return fmt.Errorf("%s has %s %s, but was described as %s", name, field, got, want)
		}
	}
	return nil
}
