package sourcepkg

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/copyright"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/jobs/sourcebuild"
	"mofedeb/repack"
)

// vendorDir holds the vendor's own debian directory, since dpkg-source drops that of an .orig tarball.
const vendorDir = "debian/vendor"

// Compiled is a source tarball of the vendor's.
type Compiled struct {
	Tarball string
	Top     string // its directory that holds debian/
	// BuildDepends holds relations, under the names that apt knows.
	BuildDepends []string
	Env          []string
}

// walkTarball visits the files and links below top, by their paths from there.
func walkTarball(name, top string, visit func(name string, header *tar.Header, content io.Reader) error) error {
	tarball, err := os.Open(name)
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
		name, inside := strings.CutPrefix(path.Join("/", header.Name), strings.TrimSuffix(path.Join("/", top), "/")+"/")
		if inside && (header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeSymlink) {
			if err := visit(name, header, archive); err != nil {
				return err
			}
		}
	}
}

var versionInName = regexp.MustCompile(`^(?:[^_]*_|[^_]*?-)(\d[^_]*?)(?:\.orig)?\.t(?:ar|gz|xz|bz)[^_]*$`)

// DescribeTarball reads the version, the date and the licences of a source that was compiled.
func DescribeTarball(result sourcebuild.Result) (t repack.Tarball, err error) {
	if parts := versionInName.FindStringSubmatch(result.Tarball); parts != nil {
		t.Version = parts[1]
	}
	t.CUDA = slices.ContainsFunc(result.BuildDepends, func(relation string) bool { return strings.Contains(relation, "cuda") })
	var survey copyright.Survey
	err = walkTarball(result.Path, result.Top, func(name string, header *tar.Header, content io.Reader) error {
		if header.ModTime.After(t.Newest) {
			t.Newest = header.ModTime.UTC()
		}
		if strings.HasPrefix(name, "debian/") {
			return nil
		}
		return survey.Add(name, content)
	})
	if err != nil {
		return t, fmt.Errorf("cannot read %s: %w", result.Tarball, err)
	}
	t.Copyright = survey.Text(result.Source, "The authors of "+result.Source,
		copyright.Stanza{Files: "debian/*", Holder: fmt.Sprint(t.Newest.Year(), " The mofedeb authors"), Licence: "Apache-2.0"}, copyright.Stanza{Files: vendorDir + "/*"})
	return t, nil
}

// describeCompiled notes what the plan drops, so that a later compile can tell which of its files are new.
func (b *binary) describeCompiled() (err error) {
	b.product.VendorDeb = filepath.Base(b.VendorDeb)
	if b.interpreters, err = interpreters(b.VendorDeb); err != nil {
		return err
	}
	// If a recipe has changed one, they stay plain text.
	if slices.ContainsFunc(b.interpreters, func(relation string) bool { return !slices.Contains(dependsOf(b.Paragraph), relation) }) {
		b.interpreters = nil
	}
	pkg, err := deb.Open(b.VendorDeb)
	if err != nil {
		return err
	}
	defer pkg.Close()
	planned := map[string]bool{}
	for _, file := range b.Plan.Files {
		planned[file.From] = true
	}
	return pkg.Walk(func(e deb.Entry, _ io.Reader) error {
		if e.Kind != deb.Directory && !planned[e.Path] {
			b.product.Dropped = append(b.product.Dropped, e.Path)
		}
		return nil
	})
}

func (s *source) takeVendorPackaging() error {
	return walkTarball(s.Compiled.Tarball, path.Join(s.Compiled.Top, "debian"), func(name string, header *tar.Header, content io.Reader) error {
		data, err := io.ReadAll(content)
		s.tree = append(s.tree, file{name: path.Join(vendorDir, name), data: data, link: header.Linkname, executable: header.Mode&0o100 != 0})
		if err != nil || name != "control" {
			return err
		}
		paragraphs, err := control.Parse(data)
		for _, b := range s.binaries {
			b.portable = slices.ContainsFunc(paragraphs, func(p control.Paragraph) bool {
				return p.Get("Package") == b.Plan.Vendor.Name && strings.HasSuffix(p.Get("Architecture"), "any")
			})
		}
		return err
	})
}

// copyOrig gives the vendor's tarball the name of an .orig one.
func (s *source) copyOrig(stem string) (string, error) {
	data, err := os.ReadFile(s.Compiled.Tarball)
	if err != nil {
		return "", err
	}
	format := codec.Detect(data)
	if format == codec.None || format == codec.Zstd {
		return "", fmt.Errorf("dpkg-source cannot read %s; compress it with gzip or xz", filepath.Base(s.Compiled.Tarball))
	}
	name := stem + ".orig.tar" + format.Extension()
	return name, os.WriteFile(name, data, 0o644)
}
