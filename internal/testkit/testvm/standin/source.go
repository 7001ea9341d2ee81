// Package standin makes tiny kernel packages that behave, where it matters to
// us, like the vendor's OFED and like NVIDIA's GPU driver.
//
// Files in /etc/standin make their builds go wrong:
//
//	break-ofed-KERNEL    OFED does not compile for that kernel
//	stall-ofed           OFED's build writes its headers, creates /etc/standin/stalled and hangs
//	break-iser, stall-iser, break-storage, stall-storage
//	                     the same for iSER, and for the storage module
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

// Source returns the tree "ofed", "ulp", "gpu" or "storage".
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

// InForce is a script that prints what each kernel would boot with: the hash of each module that modprobe would load, and of OFED's headers.
const InForce = `cd /lib/modules
	for kernel in *; do
		for module in ib_core ib_iser nvidia-current-peermem; do
			echo "$kernel $module $(sha256sum <"$(modinfo -k "$kernel" -n $module)")"
		done
	done
	cd /usr/src/ofa_kernel
	sha256sum default/Module.symvers x86_64/*/Module.symvers x86_64/*/include/rdma/abi.h`

// Killed is a script that runs a command until a build stalls at the file /etc/standin/stall-NAME. The end of a script kills all that it started.
func Killed(name, command string) string {
	return "touch /etc/standin/stall-" + name + "\n" + command + ` >/tmp/killed.log 2>&1 &
		until [ -e /etc/standin/stalled ]; do kill -0 $! || { cat /tmp/killed.log; exit 1; }; sleep 0.1; done
		rm /etc/standin/stall*`
}
