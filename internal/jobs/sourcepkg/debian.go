package sourcepkg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/elfinfo"
)

const standardsVersion = "4.6.2"

const rulesTemplate = `#!/usr/bin/make -f
# debian/README.source explains this package.

build build-arch build-indep %[1]s:

binary: %[2]s
%[2]s:
	mofedeb rebuild . --out ..
%[3]s

clean:
	rm -f debian/files

.PHONY: build build-arch build-indep binary binary-arch binary-indep clean
`

const readmeSource = `mofedeb made this source package. debian/rules runs "mofedeb rebuild", which
follows debian/mofedeb.json and says whether the result is, byte for byte, the
deb that was published with it.

A repacked package is vendor.deb with the plan in that file applied. A generated
package is the files under debian/data with the control files under
debian/DEBIAN. Either way the deb's name, version and relations come from there,
not from debian/control or debian/changelog.
`

// Watch says where the vendor lists its releases.
type Watch struct {
	Listing string // a URL
	Release string // the one that the package comes from, as the listing names it
}

// text returns a watch file that compares releases, not package versions, because the vendor publishes only whole releases.
func (w Watch) text() string {
	return "version=4\n# Reports a new release of the vendor's bundle. Give that to \"mofedeb build\".\n" +
		fmt.Sprintf("opts=\"dversionmangle=s/.*/%s/\" \\\n  %s \\\n  (?:.*/)?(\\d+\\.\\d+[-.][-.\\d]+)/?\n", w.Release, w.Listing)
}

// section is in non-free, like the repository's one component.
func (s *source) section() string {
	return "non-free/" + plain(path.Base(cmp.Or(s.binary.Get("Section"), "misc")))
}

func (s *source) priority() string { return plain(cmp.Or(s.binary.Get("Priority"), "optional")) }

func (s *source) format() string {
	if debiandoc.IsNative(s.version) {
		return "3.0 (native)"
	}
	return "3.0 (quilt)"
}

func (s *source) buildDepends() string {
	depends := "mofedeb (>= 1.0.0~)" // the first to read this format
	if s.VendorDeb != "" {
		depends += ", patchelf"
	}
	if s.compiled != nil {
		depends = strings.Join(append([]string{depends, "fakeroot"}, s.compiled.BuildDepends...), ", ")
	}
	return depends
}

func (s *source) control() string {
	head := control.New(
		"Source", s.name, "Section", s.section(), "Priority", s.priority(), "Maintainer", s.binary.Get("Maintainer"),
		"Build-Depends", s.buildDepends(), "Standards-Version", standardsVersion,
		"Homepage", s.binary.Get("Homepage"), "Rules-Requires-Root", "no")
	return head.String() + s.each("", func(b binary) string {
		var fields control.Paragraph
		for _, name := range []string{
			"Package", "Architecture", "Multi-Arch", "Pre-Depends", "Depends", "Recommends", "Suggests",
			"Conflicts", "Breaks", "Replaces", "Provides", "Description",
		} {
			fields.Set(name, b.Get(name))
		}
		return "\n" + fields.String()
	})
}

// makefile is debian/rules. One target makes all the debs.
func (s *source) makefile() []byte {
	idle, working := "binary-indep", "binary-arch"
	if s.architectures()[0] == "all" {
		idle, working = working, idle
	}
	text := fmt.Appendf(nil, rulesTemplate, idle, working, s.each("\n", func(b binary) string {
		return "\tdpkg-distaddfile " + b.DebName() + " " + s.section() + " " + s.priority()
	}))
	if len(s.architectures()) > 1 {
		text = append(text, "\nbinary-indep: binary-arch\n"...)
	}
	return text
}

// debianFiles returns the debian directory.
func (s *source) debianFiles() ([]file, error) {
	instructions, err := json.MarshalIndent(s.rules, "", "  ")
	if err != nil {
		return nil, err
	}
	readme := readmeSource
	if s.compiled != nil {
		readme = readmeCompiled
	}
	files := []file{
		{name: "debian/README.source", data: []byte(readme)},
		{name: "debian/changelog", data: s.changelog},
		{name: "debian/control", data: []byte(s.control())},
		{name: "debian/copyright", data: s.copyright},
		{name: instructionsFile, data: append(instructions, '\n')},
		{name: "debian/rules", executable: true, data: s.makefile()},
		{name: "debian/source/format", data: []byte(s.format() + "\n")},
	}
	if !debiandoc.IsNative(s.version) && s.Watch.Listing != "" {
		files = append(files, file{name: "debian/watch", data: []byte(s.Watch.text())})
	}
	if !debiandoc.IsNative(s.version) && len(s.tree) > 0 {
		var names strings.Builder
		for _, f := range s.tree {
			names.WriteString(f.name + "\n")
		}
		files = append(files, file{name: "debian/source/include-binaries", data: []byte(names.String())})
	}
	if slices.ContainsFunc(s.tree, func(f file) bool { return bytes.HasPrefix(f.data, []byte(elfinfo.Magic)) }) {
		override := "# The executable is published as it was built; its source is mofedeb's own repository.\n" + s.name + " source: source-is-missing\n"
		files = append(files, file{name: "debian/source/lintian-overrides", data: []byte(override)})
	}
	return append(files, s.tree...), nil
}

// plain sanitises a vendor's field, so that make and the shell do not interpret it.
func plain(word string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, word)
}
