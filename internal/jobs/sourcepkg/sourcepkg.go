// Package sourcepkg makes a Debian source package, and a .changes file, for a finished deb.
//
// The source of a repacked deb is the vendor's deb and the plan that was applied to
// it. That of a generated deb is its files. Either way debian/rules runs
// "mofedeb rebuild", which writes the same bytes again. Debs that were compiled from a
// source bundle share the vendor's source tarball, which their debian/rules compiles first.
package sourcepkg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debiandoc"
)

// Input is one deb and what it was made from.
type Input struct {
	Deb string
	// VendorDeb and Plan are empty for a generated package.
	VendorDeb string
	Plan      json.RawMessage
	Licence   string // for a deb without a machine-readable copyright file
	Suite     string
	Watch     Watch
}

// Output names the files that were written. The debs lie beside them, under their usual names.
type Output struct {
	DSC, Changes string
	Debs         []string
}

// Write makes the source package of in.Deb in dir, which must not hold it yet.
func Write(dir string, in Input) (Output, error) {
	s, err := read(in)
	if err != nil {
		return Output{}, fmt.Errorf("cannot make a source package of %s: %w", filepath.Base(in.Deb), err)
	}
	return s.write(dir)
}

// source is a source package in the making.
type source struct {
	Input
	name, version        string
	binary               control.Paragraph // the first deb's control file
	binaries             []binary
	compiled             *Compiled // nil unless it has the vendor's source
	time                 time.Time
	copyright, changelog []byte
	rules                Instructions
	tree                 []file // what a generated package is made from, or the vendor's packaging
}

// binary is one deb of a source package.
type binary struct {
	control.Paragraph
	path string
}

func read(in Input) (*source, error) {
	pkg, err := deb.Open(in.Deb)
	if err != nil {
		return nil, err
	}
	defer pkg.Close()
	s := &source{Input: in, binary: pkg.Control, binaries: []binary{{pkg.Control, in.Deb}}}
	name, version, _ := strings.Cut(pkg.Control.Get("Source"), " ")
	s.name = cmp.Or(name, pkg.Control.Get("Package"))
	s.version = cmp.Or(strings.Trim(version, "() "), pkg.Control.Get("Version"))
	if err := errors.Join(control.CheckName(s.name), control.CheckVersion(s.version)); err != nil {
		return nil, err
	}
	if s.time, err = creationTime(in.Deb); err != nil {
		return nil, err
	}
	sums, err := checksum(in.Deb)
	if err != nil {
		return nil, err
	}
	s.rules = Instructions{Format: format, Output: s.binary.DebName(), SHA256: sums.sha256, Plan: in.Plan}
	if in.VendorDeb != "" {
		s.rules.VendorDeb = "vendor.deb"
	} else {
		s.describeGenerated(pkg)
	}
	if err := pkg.Walk(s.take); err != nil {
		return nil, err
	}
	doc := debiandoc.Package{Name: s.name, Version: s.version, Maintainer: s.binary.Get("Maintainer"), Time: s.time, Licence: in.Licence}
	// The keyring and mofedeb have the same version in all suites, so their sources must not name a suite.
	if in.VendorDeb != "" {
		doc.Suite = in.Suite
	}
	if !bytes.HasPrefix(s.copyright, []byte(debiandoc.FormatLine)) {
		s.copyright = doc.Copyright()
	}
	if !bytes.HasPrefix(s.changelog, fmt.Appendf(nil, "%s (%s) ", s.name, s.version)) {
		s.changelog = doc.Changelog()
	}
	return s, nil
}

// take keeps what the source package needs of one payload entry.
func (s *source) take(e deb.Entry, content io.Reader) (err error) {
	document, inDocs := strings.CutPrefix(e.Path, "/usr/share/doc/"+s.binary.Get("Package")+"/")
	isCopyright := inDocs && document == "copyright"
	isChangelog := inDocs && (document == "changelog.Debian.gz" || document == "changelog.gz" && debiandoc.IsNative(s.version))
	var data []byte
	if e.Kind == deb.Regular && (isCopyright || isChangelog || s.rules.Generated != nil) {
		if data, err = io.ReadAll(content); err != nil {
			return err
		}
	}
	if s.rules.Generated != nil {
		s.addGenerated(e, data)
	}
	if isCopyright {
		s.copyright = data
	} else if isChangelog {
		// One that cannot be read is replaced.
		if plain, err := codec.NewReader(bytes.NewReader(data)); err == nil {
			s.changelog, _ = io.ReadAll(io.LimitReader(plain, maxChangelog))
			plain.Close()
		}
	}
	return nil
}

// maxChangelog bounds the memory that a compressed one can take.
const maxChangelog = 16 << 20

// creationTime is the date of a deb's first member, which only the ar header holds.
func creationTime(path string) (time.Time, error) {
	f, err := os.Open(path)
	if err != nil {
		return time.Time{}, err
	}
	defer f.Close()
	const offset, width = 8 + 16, 12
	var seconds int64
	_, err = fmt.Fscan(io.NewSectionReader(f, offset, width), &seconds)
	return time.Unix(seconds, 0).UTC(), err
}

func (s *source) write(dir string) (out Output, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot write the source package %s: %w", s.name, err)
		}
	}()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return out, err
	}
	stem := filepath.Join(dir, s.name+"_"+control.WithoutEpoch(s.version))
	out = Output{DSC: stem + ".dsc", Changes: stem + "_" + s.architectures()[0] + ".changes"}
	tarballs, err := s.writeTarballs(dir)
	if err != nil {
		return out, err
	}
	if err := s.writeDSC(out.DSC, tarballs); err != nil {
		return out, err
	}
	for _, b := range s.binaries {
		out.Debs = append(out.Debs, filepath.Join(dir, b.DebName()))
		if err := os.Link(b.path, out.Debs[len(out.Debs)-1]); err != nil {
			return out, err
		}
	}
	return out, s.writeChanges(out.Changes, slices.Concat([]string{out.DSC}, tarballs, out.Debs))
}

// each joins a text made of each deb.
func (s *source) each(separator string, text func(binary) string) string {
	var texts []string
	for _, b := range s.binaries {
		texts = append(texts, text(b))
	}
	return strings.Join(texts, separator)
}

func (b binary) name() string         { return b.Get("Package") }
func (b binary) architecture() string { return b.Get("Architecture") }

// architectures has "all" last.
func (s *source) architectures() []string {
	list := slices.Compact(slices.Sorted(strings.FieldsSeq(s.each(" ", binary.architecture))))
	slices.Reverse(list)
	return list
}
