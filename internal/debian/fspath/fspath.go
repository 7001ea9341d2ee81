// Package fspath knows the layout of a Debian file system.
package fspath

import (
	"path"
	"strings"
)

// Fold gives the merged-/usr name of a clean, absolute path: /lib/x is /usr/lib/x.
func Fold(name string) string {
	top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	switch top {
	case "bin", "sbin", "lib", "lib32", "lib64", "libx32":
		return "/usr" + name
	}
	return name
}

// Within reports whether name is dir or lies below it.
func Within(name, dir string) bool {
	rest, found := strings.CutPrefix(name, strings.TrimSuffix(dir, "/"))
	return found && (rest == "" || rest[0] == '/')
}

// Triplet is the multiarch directory name of a Debian architecture, or "" for an unknown one.
func Triplet(architecture string) string {
	return map[string]string{
		"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu", "ppc64el": "powerpc64le-linux-gnu",
		"riscv64": "riscv64-linux-gnu", "s390x": "s390x-linux-gnu", "i386": "i386-linux-gnu", "armhf": "arm-linux-gnueabihf",
	}[architecture]
}

// LoaderDirs lists, folded and in order, where a stock system's loader looks for libraries.
func LoaderDirs(architecture string) []string {
	triplet := Triplet(architecture)
	return []string{"/usr/local/lib", "/usr/local/lib/" + triplet, "/usr/lib/" + triplet, "/usr/lib"}
}

// LinkTarget is the folded, absolute path that a symlink at name with the text link points to.
func LinkTarget(name, link string) string {
	if !path.IsAbs(link) {
		link = path.Dir(name) + "/" + link
	}
	return Fold(path.Clean(link))
}

// ExpandOrigin resolves one RUNPATH element of the ELF file at name.
func ExpandOrigin(element, name string) string {
	origin := path.Dir(name)
	return path.Clean(strings.NewReplacer("${ORIGIN}", origin, "$ORIGIN", origin).Replace(element))
}
