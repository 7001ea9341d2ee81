package aptrepo

import (
	"bytes"
	"path/filepath"
	"strconv"
	"strings"

	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/buildinfo"
	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debiandoc"
)

const (
	keyringPackageName = "mofed-archive-keyring"
	keyringPath        = "usr/share/keyrings/" + repostore.KeyringName
	keyringDocuments   = "usr/share/doc/" + keyringPackageName
)

func keyringFiles() []string {
	return []string{keyringDocuments + "/changelog.gz", keyringDocuments + "/copyright", keyringPath}
}

// KeyringPackage returns mofed-archive-keyring as the next change will publish it. Its file lasts until Close.
func (r *Repository) KeyringPackage() (Package, error) {
	if err := r.checkWritable(); err != nil {
		return Package{}, err
	}
	// Reuse the published package, since another version of mofedeb might pack it into different bytes.
	if r.keysUnchanged() {
		return r.exported(r.catalog.Keyring.Package, keyringFiles()), nil
	}
	dir, err := r.TempDir()
	if err != nil {
		return Package{}, err
	}
	keys := r.options.Keys
	documents := debiandoc.Package{
		Name: keyringPackageName, Version: strconv.Itoa(r.catalog.Keyring.Serial + 1),
		Maintainer: buildinfo.Maintainer, Time: keys.notBefore(), Licence: "Apache-2.0",
	}
	spec := deb.Spec{
		Control: control.New(
			"Package", keyringPackageName,
			"Version", documents.Version,
			"Architecture", "all",
			"Maintainer", buildinfo.Maintainer,
			"Section", component+"/misc",
			"Priority", "optional",
			"Multi-Arch", "foreign",
			"Description", "OpenPGP keys of this mofedeb repository\n"+
				"Upgrades of this package bring a node the repository's new keys.\nIt holds:\n  "+strings.Join(keys.Fingerprints(), "\n  ")),
		Files:       append(documents.Files(), deb.File{Path: "/" + keyringPath, Data: keys.keyring()}),
		Time:        keys.notBefore(),
		Compression: codec.Gzip,
	}
	p := Package{
		Path: filepath.Join(dir, keyringPackageName+".deb"), Control: spec.Fields(),
		Files: keyringFiles(), Licence: documents.Licence, Redistributable: true,
	}
	p.Size, p.SHA256, err = deb.Save(p.Path, spec)
	return p, err
}

func (r *Repository) keysUnchanged() bool {
	return bytes.Equal(r.options.Keys.keyring(), r.catalog.Keyring.Public)
}

func (r *Repository) stageKeyring(c *change) error {
	if r.keysUnchanged() {
		return nil
	}
	p, err := r.KeyringPackage()
	if err != nil {
		return err
	}
	stored, err := p.stored()
	if err != nil {
		return err
	}
	c.next.Keyring = repostore.Keyring{
		Fingerprints: c.keys.Fingerprints(), Public: c.keys.keyring(), Serial: r.catalog.Keyring.Serial + 1, Package: stored,
	}
	return c.tx.Import(stored.File, p.Path)
}
