package doctor

import (
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/fspath"
)

type originKind int

const (
	originSystem   originKind = iota // Debian's directories
	originOurs                       // the repacked vendor stack
	originConda                      // an environment of conda's
	originPersonal                   // below a home directory
	originSite                       // anything else: an environment module, /usr/local
)

// An origin is the installation to which a file belongs.
type origin struct {
	kind   originKind
	prefix string // for the kinds of which there can be several
}

func below(file string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		dir = strings.TrimRight(dir, "/")
		return dir != "" && fspath.Within(file, dir)
	})
}

func (n *node) origin(file string) origin {
	if resolved, err := n.Real(file); err == nil {
		file = resolved
	}
	for dir := path.Dir(file); len(dir) > 1; dir = path.Dir(dir) {
		if n.Exists(dir+"/env.sh") && n.Exists(dir+"/env-libs.sh") { // any --prefix
			return origin{kind: originOurs}
		}
	}
	switch {
	case below(file, "/opt/mofed", "/usr/lib/mofed", "/usr/mpi", "/opt/mellanox"):
		return origin{kind: originOurs}
	case below(file, "/usr/lib", "/usr/bin", "/usr/sbin", "/usr/libexec", "/lib", "/bin", "/sbin"):
		return origin{kind: originSystem}
	}
	prefix := path.Dir(file)
	for dir := prefix; len(dir) > 1; dir = path.Dir(dir) {
		if n.Exists(dir+"/conda-meta") || dir == path.Clean(n.getenv("CONDA_PREFIX")) {
			return origin{originConda, dir}
		}
	}
	for dir := prefix; len(dir) > 1; dir = path.Dir(dir) {
		if slices.Contains([]string{"bin", "sbin", "lib", "lib64"}, path.Base(dir)) {
			prefix = path.Dir(dir)
			break
		}
	}
	if below(file, "/home", "/root", n.getenv("HOME")) {
		return origin{originPersonal, prefix}
	}
	return origin{originSite, prefix}
}

func (o origin) packaged() bool { return o.kind == originSystem || o.kind == originOurs }

func (o origin) String() string {
	switch o.kind {
	case originSystem:
		return "the system"
	case originOurs:
		return "the vendor's stack"
	case originConda:
		return "the conda environment " + o.prefix
	case originPersonal:
		return "the personal install " + o.prefix
	}
	return "the install " + o.prefix
}
