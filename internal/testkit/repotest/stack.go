package repotest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/codec"
	"mofedeb/internal/testkit/debtest"
)

// Build describes an upstream version such as 24.04-1, for bookworm and amd64.
func Build(version string) aptrepo.Build {
	series, _, _ := strings.Cut(version, "-")
	return aptrepo.Build{Suite: "bookworm", Architecture: "amd64", Version: version, Series: series, Fingerprint: "input of " + version}
}

// Stack is a release in miniature: mofed-libstack, mofed-tool and mofed-all, with exact relations. Each has one
// file, which holds the upstream version. mofed-tool has the same vendor version in every release.
func Stack(t testing.TB, build aptrepo.Build) aptrepo.Content {
	t.Helper()
	suffix, text := "+mofedeb"+build.Revision+"~deb12", build.Version+"\n"
	version := build.Version + suffix
	return aptrepo.Content{
		Packages: []aptrepo.Package{
			Deb(t, "mofed-libstack", version, build.Architecture, "", "opt/mofed/lib/a file", text),
			Deb(t, "mofed-tool", "1.0"+suffix, build.Architecture, "mofed-libstack (= "+version+")", "opt/mofed/bin/tool", text),
			Deb(t, "mofed-all", version, "all", "mofed-tool (= 1.0"+suffix+")", "opt/mofed/release", text),
		},
		Manifest: fmt.Appendf(nil, "{\"format\": 1, \"version\": %q}\n", build.Version),
		Proof:    []string{"Nothing is removed."},
	}
}

// Deb writes a package with one file.
func Deb(t testing.TB, name, version, architecture, depends, file, text string) aptrepo.Package {
	t.Helper()
	spec := debtest.Spec(t, fmt.Sprintf("Package: %s\nVersion: %s\nArchitecture: %s\nSection: net", name, version, architecture), debtest.Text("/"+file, text))
	spec.Control.Set("Depends", depends)
	spec.Time, spec.Compression = Epoch(), codec.Gzip
	p := aptrepo.Package{
		Path: debtest.Save(t, t.TempDir(), spec), Control: spec.Control,
		Files: []string{"/" + file}, Licence: "BSD-2-Clause", Redistributable: true,
	}
	Check(t, os.Chmod(p.Path, 0o644))
	Rehash(t, &p)
	return p
}

// Rehash sets a package's size and hash from its file.
func Rehash(t testing.TB, p *aptrepo.Package) {
	t.Helper()
	data, err := os.ReadFile(p.Path)
	Check(t, err)
	p.Size, p.SHA256 = int64(len(data)), fmt.Sprintf("%x", sha256.Sum256(data))
}
