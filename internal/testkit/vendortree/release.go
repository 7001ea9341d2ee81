package vendortree

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"mofedeb/internal/debian/deb"
)

// A Release is a set of packages for one target.
type Release struct {
	Version      string   // 24.04-0.6.6.0
	Distribution string   // debian12.1
	Machine      string   // x86_64
	Debs         []string // files, whose base names are kept

	Sign func(release []byte) []byte // makes Release.gpg; nil leaves the index unsigned
	Key  []byte                      // the public key to ship
}

// Name returns the top directory of the release's tarball, which is also the tarball's name without .tgz.
func (r Release) Name() string {
	return "MLNX_OFED_LINUX-" + r.Version + "-" + r.Distribution + "-" + r.Machine
}

// MOFED lays the release out like MLNX_OFED 24.04, without the top directory: a tarball is MOFED().Under(Name()).
func (r Release) MOFED() (Tree, error) {
	flat, err := r.Flat("./")
	if err != nil {
		return nil, err
	}
	tree := r.Markers()
	maps.Copy(tree, flat.Under("DEBS"))
	return tree, nil
}

// Markers returns the files at the top of an MLNX_OFED bundle.
func (r Release) Markers() Tree {
	tree := Tree{
		".mlnx":  {Data: []byte(r.Version + "\n")},
		".arch":  {Data: []byte(r.Machine + "\n")},
		"distro": {Data: []byte(r.Distribution + "\n")},
	}
	if r.Key != nil {
		tree["RPM-GPG-KEY-Mellanox"] = File{Data: r.Key}
	}
	return tree
}

// Flat returns a flat apt repository. Each package's Filename is prefix and its base name.
func (r Release) Flat(prefix string) (Tree, error) {
	tree := Tree{}
	var packages []byte
	for _, file := range r.Debs {
		archive, err := deb.Open(file)
		if err != nil {
			return nil, err
		}
		archive.Close()
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		name := prefix + filepath.Base(file)
		packages = fmt.Appendf(packages, "%s\nFilename: %s\nSize: %d\nSHA256: %x\n\n",
			bytes.TrimSpace(archive.Control.Bytes()), name, len(data), sha256.Sum256(data))
		tree[name] = File{Source: file}
	}
	// Like the vendor's, the Release lists itself with a wrong hash.
	release := fmt.Appendf(nil, "Origin: MLNX_OFED\nSuite: %s\nDate: Tue, 14 Nov 2023 22:13:20 +0000\nSHA256:\n %x %d Packages\n %x 0 Release\n",
		r.Version, sha256.Sum256(packages), len(packages), sha256.Sum256(nil))
	tree["Packages"], tree["Release"] = File{Data: packages}, File{Data: release}
	if r.Sign != nil {
		tree["Release.gpg"] = File{Data: r.Sign(release)}
	}
	return tree.Under("."), nil
}
