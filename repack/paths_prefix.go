package repack

import (
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/fspath"
)

// prefixDirs maps Debian's shared directories, such as /usr/bin, to their counterparts under the prefix.
type prefixDirs struct{ prefix, triplet string }

// sharedDirOf returns the shared directory that holds name, such as /usr/lib64, and its counterpart, such as /opt/mofed/lib.
func (dirs prefixDirs) sharedDirOf(name string) (shared, private string) {
	for _, root := range []string{"/usr/local", "/usr"} {
		if !fspath.Within(name, root) {
			continue
		}
		for _, pair := range [][2]string{
			{"/lib/" + dirs.triplet, "/lib"}, {"/lib", "/lib"}, {"/lib64", "/lib"}, {"/libexec", "/libexec"}, {"/bin", "/bin"}, {"/sbin", "/sbin"},
			{"/include/" + dirs.triplet, "/include"}, {"/include", "/include"}, {"/share", "/share"}, {"/man", "/share/man"},
		} {
			if fspath.Within(name[len(root):], pair[0]) {
				return root + pair[0], dirs.prefix + pair[1]
			}
		}
	}
	return "", ""
}

// relocatedPrefix returns the counterpart of /usr or of a shared directory, and "" for any other path.
func (dirs prefixDirs) relocatedPrefix(dir string) string {
	if dir == "/usr" || dir == "/usr/local" {
		return dirs.prefix
	}
	if shared, private := dirs.sharedDirOf(fspath.Fold(dir)); shared == fspath.Fold(dir) {
		return private
	}
	return ""
}

// mustBeDirectory reports whether other packages write below name, so that it cannot be a file or a link.
func (dirs prefixDirs) mustBeDirectory(name string) bool {
	if rest, found := strings.CutPrefix(name, dirs.prefix+"/"); found {
		name = "/usr/" + rest
	}
	shared, _ := dirs.sharedDirOf(name)
	return name == shared || systemDirOf(name+"/file") == name ||
		slices.ContainsFunc([]string{dirs.prefix, configDir, docDir}, func(dir string) bool { return fspath.Within(dir, name) })
}

func (dirs prefixDirs) commandPath() string { return dirs.prefix + "/bin:" + dirs.prefix + "/sbin" }

// childOf returns the entry of dir that name is, or lies in.
func childOf(name, dir string) string {
	first, _, _ := strings.Cut(strings.TrimPrefix(name, dir+"/"), "/")
	return dir + "/" + first
}

func isCommand(name string) bool {
	dir := path.Dir(name)
	return dir == "/usr/bin" || dir == "/usr/sbin"
}

// isPlainPath reports whether a path needs no quoting in a script or a search path.
func isPlainPath(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return !isPathCharacter(r) })
}
