package chroot

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// hostConfig holds the host's proxy settings and credentials for its mirrors. It is
	// mounted, never copied, so no image keeps a password.
	hostConfig = "/etc/apt/apt.conf.d/99zz-host"
	// hostFiles is where a root sees the files that hostConfig names. It is under /dev, which is discarded after each command.
	hostFiles = "/dev/host"
)

// writeAptConfig writes the host's settings, for an apt that sees the host's files below seenAt, beside the root's tree.
func (r *Root) writeAptConfig(seenAt string) (string, error) {
	file := filepath.Join(r.dir, "apt.conf")
	return file, os.WriteFile(file, []byte(r.store.network.Config(seenAt)), 0o644)
}

// networkBinds lets a root reach what the host reaches.
func (r *Root) networkBinds() ([]Bind, error) {
	config, err := r.writeAptConfig(hostFiles)
	binds := []Bind{{Host: config, Path: hostConfig, ReadOnly: true}}
	for _, file := range r.store.network.Files() {
		binds = append(binds, Bind{Host: file, Path: path.Join(hostFiles, file), ReadOnly: true})
	}
	// A root has Debian's keyrings of its own.
	keyrings := slices.DeleteFunc(r.store.mirrors.Keyrings(), func(file string) bool { return strings.HasPrefix(file, "/usr/share/keyrings/debian-archive-") })
	return slices.Concat(binds, inPlace(append(keyrings, "/etc/resolv.conf", "/etc/hosts")), r.store.archiveBinds()), err
}

// Archives are what apt needs in an Offline command: it reads a source that is a directory of the host in place.
func (r *Root) Archives() []Bind { return r.store.archiveBinds() }

// archiveBinds returns the bind mounts for archives and mirror lists that are local files on the host.
func (s *Store) archiveBinds() []Bind {
	var paths []string
	for _, uri := range s.mirrors.URIs() {
		if scheme, rest, _ := strings.Cut(strings.TrimPrefix(uri, "mirror+"), ":"); scheme == "file" || scheme == "copy" {
			paths = append(paths, strings.ReplaceAll(rest, "%20", " "))
		}
	}
	return inPlace(paths)
}

func inPlace(paths []string) (binds []Bind) {
	for _, file := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if _, err := os.Stat(file); err == nil {
			binds = append(binds, Bind{Host: file, Path: file, ReadOnly: true})
		}
	}
	return binds
}
