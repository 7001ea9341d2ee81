// Package sourcepkg makes Debian source packages of finished debs, and builds them again.
//
// The source of a repacked deb is the vendor's deb and the plan that was applied to it. That of a
// generated deb is its files. Debs that were compiled from a source bundle share the vendor's tarball.
// In each, debian/changelog, debian/control and debian/copyright are the truth, as in any Debian
// source package. While they are unchanged, debian/rules writes the published bytes again.
package sourcepkg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/repack"
)

// Input is all that one source package is made from.
type Input struct {
	Debs     []Deb     // only a compiled source has several
	Compiled *Compiled // nil unless it has the vendor's source

	Licence             string // for a deb without a machine-readable copyright file
	Redistributable     bool
	Suite, Architecture string
	Prefix              string
	Watch               Watch
}

// Deb is a finished package. A generated one has only a Path.
type Deb struct {
	Path      string
	VendorDeb string
	Plan      repack.PackagePlan
	Libraries repack.Libraries
}

// Output names the files that were written.
type Output struct {
	DSC string
	// Uploads are the .changes files, the one with the debs first. Listed are the debs and .buildinfo files in them.
	Uploads, Listed []string
}

// Write makes a source package in dir, which must not hold it yet.
func Write(dir string, in Input) (out Output, err error) {
	s, err := read(in)
	if err == nil {
		out, err = s.write(dir)
	}
	if err != nil {
		return out, fmt.Errorf("cannot make a source package of %s: %w", filepath.Base(in.Debs[0].Path), err)
	}
	return out, nil
}

// source is a source package in the making.
type source struct {
	Input
	name, version        string
	binaries             []*binary
	time                 time.Time
	copyright, changelog []byte
	tree                 []file // what a generated package is made from, or the vendor's packaging
}

// binary is one deb of a source package.
type binary struct {
	control.Paragraph
	Deb
	product      Product
	hasCommands  bool
	portable     bool     // it can be compiled for any architecture
	interpreters []string // what interpretersVariable stands for
}

func read(in Input) (s *source, err error) {
	s = &source{Input: in}
	for _, d := range in.Debs {
		if err := s.add(d); err != nil {
			return nil, err
		}
	}
	if s.time, err = creationTime(in.Debs[0].Path); err != nil {
		return nil, err
	}
	doc := debiandoc.Package{Name: s.name, Version: s.version, Maintainer: s.first().Get("Maintainer"), Time: s.time, Licence: in.Licence}
	// The keyring and mofedeb have the same version in all suites, so their sources must not name a suite.
	if s.first().VendorDeb != "" {
		doc.Suite = in.Suite
	}
	if !bytes.HasPrefix(s.copyright, []byte(debiandoc.FormatLine)) {
		s.copyright = doc.Copyright()
	}
	if !bytes.HasPrefix(s.changelog, fmt.Appendf(nil, "%s (%s) ", s.name, s.version)) {
		s.changelog = doc.Changelog()
	}
	if in.Compiled != nil {
		err = s.takeVendorPackaging()
	}
	return s, err
}

func (s *source) first() *binary { return s.binaries[0] }

func (s *source) add(d Deb) error {
	pkg, err := deb.Open(d.Path)
	if err != nil {
		return err
	}
	defer pkg.Close()
	name, version, _ := strings.Cut(pkg.Control.Get("Source"), " ")
	s.name, s.version = cmp.Or(name, pkg.Control.Get("Package")), cmp.Or(strings.Trim(version, "() "), pkg.Control.Get("Version"))
	if err := errors.Join(control.CheckName(s.name), control.CheckVersion(s.version)); err != nil {
		return err
	}
	sums, err := checksum(d.Path)
	if err != nil {
		return err
	}
	b := &binary{Paragraph: pkg.Control, Deb: d, product: Product{Output: pkg.Control.DebName(), SHA256: sums.sha256, Libraries: d.Libraries}}
	s.binaries = append(s.binaries, b)
	if d.VendorDeb == "" {
		err = s.describeGenerated(b, pkg)
	} else {
		err = s.describeRepacked(b)
	}
	if err != nil {
		return err
	}
	return pkg.Walk(func(e deb.Entry, content io.Reader) error { return s.take(b, e, content) })
}

func (s *source) describeRepacked(b *binary) (err error) {
	if b.product.Plan, err = json.Marshal(b.Plan); err != nil {
		return err
	}
	if s.Compiled != nil {
		return b.describeCompiled()
	}
	// Other releases and suites have other debs of this version, so the tarball that holds it is named by its content.
	sums, err := checksum(b.VendorDeb)
	b.product.VendorDeb = fmt.Sprintf("vendor-%.8s/vendor.deb", sums.sha256)
	return err
}

// take keeps what the source package needs of one payload entry.
func (s *source) take(b *binary, e deb.Entry, content io.Reader) (err error) {
	if dir := path.Base(path.Dir(e.Path)); (dir == "bin" || dir == "sbin") && e.Kind != deb.Directory {
		b.hasCommands = true
	}
	document := documentAt(e.Path, b.name(), s.version)
	var data []byte
	if e.Kind == deb.Regular && (document != "" || b.product.Generated != nil) {
		if data, err = io.ReadAll(content); err != nil {
			return err
		}
	}
	if b.product.Generated != nil {
		s.addGenerated(b.product.Generated, e, data)
	}
	switch document {
	case copyrightFile:
		s.copyright = data
	case changelogFile: // one that cannot be read is replaced
		if plain, err := codec.NewReader(bytes.NewReader(data)); err == nil {
			s.changelog, _ = io.ReadAll(io.LimitReader(plain, maxChangelog))
			plain.Close()
		}
	}
	return nil
}

// documentAt returns the file of the source that a package installs at a path, if any.
func documentAt(name, pkg, sourceVersion string) string {
	switch name {
	case "/usr/share/doc/" + pkg + "/copyright":
		return copyrightFile
	case debiandoc.Package{Name: pkg, Version: sourceVersion}.ChangelogPath():
		return changelogFile
	}
	return ""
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
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return out, err
	}
	stem := filepath.Join(dir, s.name+"_"+control.WithoutEpoch(s.version))
	out.DSC = stem + ".dsc"
	tarballs, err := s.writeTarballs(dir)
	if err != nil {
		return out, err
	}
	if err := s.writeDSC(out.DSC, tarballs); err != nil {
		return out, err
	}
	for _, b := range s.binaries {
		out.Listed = append(out.Listed, filepath.Join(dir, b.DebName()))
		if err := os.Link(b.Path, out.Listed[len(out.Listed)-1]); err != nil {
			return out, err
		}
	}
	uploads := []upload{{stem + "_" + s.architectures(binary.architecture)[0], out.DSC, tarballs, slices.Clone(out.Listed)}}
	// Debian's builders take up a source in non-free only if it asks for that.
	if repack.ForArchive(s.Prefix) && (!s.isNonFree() || s.Redistributable) {
		uploads = append(uploads, upload{stem + "_source", out.DSC, tarballs, nil})
	}
	for _, u := range uploads {
		out.Uploads, out.Listed = append(out.Uploads, u.stem+".changes"), append(out.Listed, u.stem+".buildinfo")
		if err := s.writeUpload(u); err != nil {
			return out, err
		}
	}
	return out, nil
}

// each joins a text made of each deb.
func (s *source) each(separator string, text func(binary) string) string {
	var texts []string
	for _, b := range s.binaries {
		texts = append(texts, text(*b))
	}
	return strings.Join(texts, separator)
}

func (b binary) name() string         { return b.Get("Package") }
func (b binary) architecture() string { return b.Get("Architecture") }

// buildsFor is the package's Architecture in debian/control.
func (b binary) buildsFor() string {
	if b.portable {
		return "any"
	}
	return b.architecture()
}

// architectures has "all" last. "any" stands for all others.
func (s *source) architectures(of func(binary) string) []string {
	list := slices.Compact(slices.Sorted(strings.FieldsSeq(s.each(" ", of))))
	if slices.Contains(list, "any") {
		list = slices.DeleteFunc(list, func(name string) bool { return name != "any" && name != "all" })
	}
	slices.Reverse(list)
	return list
}
