package sourcepkg

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mofedeb/internal/codec"
	"mofedeb/internal/jobs/sourcebuild"
)

// vendorDir holds the vendor's own debian directory, since dpkg-source drops that of an .orig tarball.
const vendorDir = "debian/vendor"

const readmeCompiled = `mofedeb made this source package. The .orig tarball is the vendor's, unchanged,
and debian/vendor is its debian directory.

debian/rules runs "mofedeb rebuild". That compiles a copy of this tree with the
vendor's packaging, and repacks each deb by its plan in debian/mofedeb.json. The
debs' names, versions, relations and lists of files come from those plans. To
add a file or change a version, give a new source bundle to "mofedeb build".
`

// Compiled is a source tarball of the vendor's, and the debs that came of it.
type Compiled struct {
	Tarball string
	Top     string // its directory that holds debian/
	// BuildDepends holds relations, under the names that apt knows.
	BuildDepends []string
	Env          []string
	Packages     []Input
}

// Compilation is the part of debian/mofedeb.json that a compiled source has.
type Compilation struct {
	Env      []string  `json:"env,omitempty"`
	Packages []Product `json:"packages"`
}

// Product is one deb of a compiled source.
type Product struct {
	Output string `json:"output"`
	SHA256 string `json:"sha256"`
	// VendorDeb is the name of the file that the vendor's packaging makes.
	VendorDeb string          `json:"vendor_deb"`
	Plan      json.RawMessage `json:"plan"`
}

// WriteCompiled is Write for all the debs of one source tarball.
func WriteCompiled(dir string, c Compiled) (Output, error) {
	s, err := readCompiled(c)
	if err != nil {
		return Output{}, fmt.Errorf("cannot make a source package of %s: %w", filepath.Base(c.Tarball), err)
	}
	return s.write(dir)
}

func readCompiled(c Compiled) (s *source, err error) {
	compilation := &Compilation{Env: c.Env}
	for _, in := range c.Packages {
		part, err := read(in)
		if err != nil {
			return nil, err
		}
		compilation.Packages = append(compilation.Packages, Product{part.rules.Output, part.rules.SHA256, filepath.Base(in.VendorDeb), in.Plan})
		if s == nil {
			s = part
		} else {
			s.binaries = append(s.binaries, part.binaries...)
		}
	}
	s.compiled, s.rules = &c, Instructions{Format: compiledFormat, Compile: compilation}
	return s, s.takeVendorPackaging()
}

func (s *source) takeVendorPackaging() error {
	tarball, err := os.Open(s.compiled.Tarball)
	if err != nil {
		return err
	}
	defer tarball.Close()
	plain, err := codec.NewReader(tarball)
	if err != nil {
		return err
	}
	defer plain.Close()
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name, inside := strings.CutPrefix(path.Clean(header.Name), path.Join(s.compiled.Top, "debian")+"/")
		if !inside || header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeSymlink {
			continue
		}
		f := file{name: path.Join(vendorDir, name), link: header.Linkname, executable: header.Mode&0o100 != 0}
		if f.data, err = io.ReadAll(archive); err != nil {
			return err
		}
		s.tree = append(s.tree, f)
	}
}

// copyOrig gives the vendor's tarball the name of an .orig one.
func (s *source) copyOrig(stem string) (string, error) {
	data, err := os.ReadFile(s.compiled.Tarball)
	if err != nil {
		return "", err
	}
	format := codec.Detect(data)
	if format == codec.None || format == codec.Zstd {
		return "", fmt.Errorf("dpkg-source cannot read %s; compress it with gzip or xz", filepath.Base(s.compiled.Tarball))
	}
	name := stem + ".orig.tar" + format.Extension()
	return name, os.WriteFile(name, data, 0o644)
}

// compileScript takes the unpacked source package. The variables are those of the dpkg-buildpackage that runs us.
const compileScript = `
mkdir source
tar -C "$1" --anchored --exclude=./debian --exclude='./.mofedeb-*' -c . | tar -C source -x
cp -a "$1/` + vendorDir + `" source/debian
cd source
unset MAKEFLAGS MAKELEVEL SOURCE_DATE_EPOCH DEB_RULES_REQUIRES_ROOT
` + sourcebuild.Script + ` --no-check-builddeps`

// run leaves the vendor's debs in workDir.
func (c *Compilation) run(ctx context.Context, dir, workDir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, "sh", "-ec", compileScript, "sh", dir)
	command.Dir, command.Env = workDir, slices.Concat(os.Environ(), c.Env)
	command.Stdout, command.Stderr = os.Stderr, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("the vendor's packaging in %s failed: %w", vendorDir, err)
	}
	return nil
}
