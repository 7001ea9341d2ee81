// Package toolpkg makes the Debian package of mofedeb itself, for `make deb`
// and for every repository that mofedeb builds.
package toolpkg

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io"
	"iter"
	"runtime/debug"
	"strings"
	"time"

	"mofedeb/internal/buildinfo"
	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debiandoc"
)

// copyright has the licence of each linked module. `make docs` writes it.
//
//go:embed copyright
var copyright []byte

const programPath = "/usr/bin/mofedeb"

const description = `NVIDIA's InfiniBand stack, made to install beside stock Debian
mofedeb turns a bundle of MLNX_OFED or DOCA-Host into a signed apt repository
whose packages remove, replace and shadow nothing in Debian's user space.

On a node, "mofedeb migrate" replaces the vendor's own packages with those,
and "mofedeb doctor" says why RDMA is slow or broken, and what to do.`

const (
	overrides = `# doctor --root and check --status read the database of another system, which may have no dpkg to ask.
mofedeb: uses-dpkg-database-directly [usr/bin/mofedeb]
`
	staticOverride = `# Go links its libraries in. Without libc too, one file serves every suite and container.
mofedeb: statically-linked-binary [usr/bin/mofedeb]
`
)

// A Manual is the documentation that follows from the command line.
type Manual struct {
	Man, Bash, Zsh, Fish string
}

// A Recipe says what goes into the package.
type Recipe struct {
	Executable string
	Manual     Manual
	// ForBuilding makes the package depend on the tools that "mofedeb build" runs. Nodes do not need them.
	ForBuilding bool
}

// A Package is ready to be written. The same version always has the same bytes.
type Package struct {
	Version, Architecture string

	spec   deb.Spec
	needed []string
}

// New reads the executable and lays the package out.
func New(recipe Recipe) (*Package, error) {
	program, err := readProgram(recipe.Executable)
	if err != nil {
		return nil, err
	}

	files := []deb.File{
		{Path: programPath, Data: program.data, Mode: 0o755},
		{Path: "/usr/share/bash-completion/completions/mofedeb", Data: []byte(recipe.Manual.Bash)},
		{Path: "/usr/share/doc/mofedeb/copyright", Data: copyright},
		{Path: "/usr/share/fish/vendor_completions.d/mofedeb.fish", Data: []byte(recipe.Manual.Fish)},
		{Path: "/usr/share/man/man1/mofedeb.1.gz", Data: debiandoc.Compress([]byte(recipe.Manual.Man))},
		{Path: "/usr/share/zsh/vendor-completions/_mofedeb", Data: []byte(recipe.Manual.Zsh)},
	}
	lintian := overrides
	if program.libc() == "" {
		lintian += staticOverride
	}
	files = append(files, deb.File{Path: "/usr/share/lintian/overrides/mofedeb", Data: []byte(lintian)})
	fields := relations(program, recipe.ForBuilding)
	fields.Set("Description", description)

	// The commit's time orders the builds, and the digest tells them apart.
	// Nothing else may enter the package, SOURCE_DATE_EPOCH included: a
	// repository refuses other bytes under a version that it has published.
	created, order := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), "0"
	if !program.committed.IsZero() {
		created, order = program.committed, program.committed.UTC().Format("20060102150405")
	}
	version := fmt.Sprintf("%s+%s.%s", buildinfo.Version, order, digest(fields, files))
	fields.Set("Version", version)
	files = append(files, deb.File{Path: "/usr/share/doc/mofedeb/changelog.gz", Data: debiandoc.Compress(changelogOf(version, created))})

	// Every dpkg reads gzip.
	return &Package{version, program.facts.Architecture, deb.Spec{Control: fields, Files: files, Time: created, Compression: codec.Gzip}, program.facts.Needed}, nil
}

func relations(p program, forBuilding bool) control.Paragraph {
	depends, recommends, suggests := p.libc(), "", "patchelf"
	if forBuilding {
		depends = strings.TrimPrefix(depends+", debian-archive-keyring, patchelf", ", ")
		recommends, suggests = "ca-certificates, xz-utils", ""
	}
	return control.New(
		"Package", "mofedeb", "Version", buildinfo.Version, "Architecture", p.facts.Architecture, "Maintainer", buildinfo.Maintainer,
		"Depends", depends, "Recommends", recommends, "Suggests", strings.TrimPrefix(suggests+", mmdebstrap", ", "),
		"Section", "admin", "Priority", "optional")
}

func digest(fields control.Paragraph, files []deb.File) string {
	hash := sha256.New()
	// The same files, packed by another build of this code, may give other bytes.
	packer, _ := debug.ReadBuildInfo()
	fmt.Fprint(hash, packer, fields)
	for _, file := range files {
		fmt.Fprintf(hash, "%s %d\n", file.Path, len(file.Data))
		hash.Write(file.Data)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// FileName is the package's conventional file name.
func (p *Package) FileName() string { return p.spec.Control.DebName() }

// Control is the package's control file.
func (p *Package) Control() control.Paragraph { return p.spec.Fields() }

// Files yields each path that it ships, with the libraries which that file needs.
func (p *Package) Files() iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		for _, file := range p.spec.Files {
			var needed []string
			if file.Path == programPath {
				needed = p.needed
			}
			if !yield(file.Path, needed) {
				return
			}
		}
	}
}

// Write writes the .deb file.
func (p *Package) Write(w io.Writer) error { return deb.Build(w, p.spec) }
