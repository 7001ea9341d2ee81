package sourcebuild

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
	"mofedeb/internal/disk"
)

const maxControlSize = 1 << 20

// afterName matches what follows the name in NAME_VERSION.orig.tar.gz and NAME-VERSION.tar.gz.
var afterName = regexp.MustCompile(`(_\d[^_]*|-\d[^_]*|\.t(ar|gz|xz|bz)[^_]*)$`)

// source is what a tarball's debian/control says.
type source struct {
	name     string
	tarball  string
	sha256   string
	top      string   // the directory that holds debian/; may be "."
	binaries []string // the packages it builds
	provides []string // and their virtual names
	needs    []string // every package that its build dependencies mention
	declared []string // its own build dependencies
	extra    []string // those that recipes and the user added
	skip     string   // a recipe's reason not to compile it
	env      []string
	toolkits [][]string // a recipe's choices
	toolkit  []string   // the one that was taken
	err      error      // why it cannot be built
}

// readSource always returns a named source, so that a bad tarball can be excluded or reported.
func readSource(tarball string) *source {
	s := &source{name: afterName.ReplaceAllString(filepath.Base(tarball), ""), tarball: tarball}
	text, err := s.readControl()
	if err == nil {
		err = s.parseControl(text)
	}
	if err != nil {
		s.err = fmt.Errorf("%s: %w", filepath.Base(tarball), err)
	}
	return s
}

func (s *source) readControl() (text []byte, err error) {
	if s.sha256, err = disk.SHA256(s.tarball); err != nil {
		return nil, err
	}
	file, err := os.Open(s.tarball)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	plain, err := codec.NewReader(file)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil, errors.New("it has no debian/control; the source bundle for Debian is named MLNX_OFED_SRC-debian-<version>.tgz")
		} else if err != nil {
			return nil, err
		}
		top, ok := strings.CutSuffix("/"+path.Clean(header.Name), "/debian/control")
		if ok && strings.Count(top, "/") <= 1 && filepath.IsLocal(header.Name) && header.Typeflag == tar.TypeReg {
			s.top = path.Clean("./" + top)
			return io.ReadAll(io.LimitReader(archive, maxControlSize))
		}
	}
}

func (s *source) parseControl(text []byte) error {
	paragraphs, err := control.Parse(text)
	if err != nil {
		return fmt.Errorf("debian/control: %w", err)
	}
	if len(paragraphs) < 2 {
		return errors.New("debian/control describes no binary package")
	}
	if err := control.CheckName(paragraphs[0].Get("Source")); err != nil {
		return fmt.Errorf("debian/control: Source: %w", err)
	}
	s.name = paragraphs[0].Get("Source")
	for _, field := range []string{"Build-Depends", "Build-Depends-Arch", "Build-Depends-Indep"} {
		s.needs = append(s.needs, mentioned(paragraphs[0].Get(field))...)
		for relation := range strings.SplitSeq(paragraphs[0].Get(field), ",") {
			if words := strings.Fields(relation); len(words) > 0 {
				s.declared = append(s.declared, strings.Join(words, " "))
			}
		}
	}
	for _, p := range paragraphs[1:] {
		s.binaries = append(s.binaries, p.Get("Package"))
		s.provides = append(s.provides, mentioned(p.Get("Provides"))...)
	}
	return nil
}

func (s *source) result(status Status, reason string) Result {
	undeclared := slices.DeleteFunc(slices.Clone(s.extra), func(relation string) bool { return slices.Contains(s.declared, relation) })
	return Result{
		Source: s.name, Tarball: filepath.Base(s.tarball), SHA256: s.sha256, Status: status, Reason: reason,
		Path: s.tarball, Top: s.top, BuildDepends: slices.Concat(s.declared, undeclared), Env: s.env,
	}
}

// mentioned lists the package names in a relation field. Ordering needs no more;
// versions, architectures and profiles are left to apt.
func mentioned(relations string) []string {
	var names []string
	for _, match := range regexp.MustCompile(`(?:^|[,|])\s*([a-z0-9][a-z0-9+.-]+)`).FindAllStringSubmatch(relations, -1) {
		names = append(names, match[1])
	}
	return names
}
