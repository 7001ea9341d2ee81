// Package standin makes tiny kernel packages that behave, where it matters to
// us, like the vendor's OFED and like NVIDIA's GPU driver.
//
// Files in /etc/standin make their builds go wrong:
//
//	break-ofed-KERNEL    OFED does not compile for that kernel
//	break-peermem        peermem does not compile
//	break-peermem-alone  peermem compiles only with the rest of the GPU driver
//	stall-peermem        peermem's build creates /etc/standin/stalled and hangs
package standin

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed src
var sources embed.FS

// File is a source file, with its path inside its tree.
type File struct {
	Path string
	Data []byte
}

// Names fills the blanks of a source tree.
type Names struct {
	Name, Version string
	// Subdir holds all of the GPU driver but its dkms.conf, as in NVIDIA's own package of the open driver.
	Subdir string
}

// Source returns the tree "ofed", "ulp" or "gpu".
func Source(tree string, names Names) []File {
	fill := strings.NewReplacer("@NAME@", names.Name, "@VERSION@", names.Version, "@SUBDIR@", names.Subdir)
	var files []File
	err := fs.WalkDir(sources, "src/"+tree, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := sources.ReadFile(path)
		path = strings.TrimPrefix(path, "src/"+tree+"/")
		if names.Subdir != "" && path != "dkms.conf" {
			path = names.Subdir + "/" + path
		}
		files = append(files, File{path, []byte(fill.Replace(string(data)))})
		return err
	})
	if err != nil {
		panic(err) // a test named a tree that does not exist
	}
	return files
}
