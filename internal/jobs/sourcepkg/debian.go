package sourcepkg

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/elfinfo"
	"mofedeb/repack"
)

const standardsVersion = "4.7.4"

// rulesTemplate takes the prerequisite of the build targets, and the binary targets that have work to do.
const rulesTemplate = `#!/usr/bin/make -f
# debian/README.source explains this package.

build build-arch build-indep:%s

%s: build
	mofedeb rebuild . --out .. --target $@

clean:
	rm -rf ` + buildDir + ` debian/files

.PHONY: build build-arch build-indep binary binary-arch binary-indep clean
`

const compileRule = ` ` + buildDir + `/stamp

` + buildDir + `/stamp:
	mofedeb rebuild . --out .. --target build
	touch $@`

const readmeSource = `mofedeb made this source package, and debian/rules runs "mofedeb rebuild".

As in any source package, debian/changelog gives the version, debian/control the
relations and descriptions, and debian/copyright the copyright file. The rest,
such as the place of each file and the maintainer scripts, is recorded in
debian/mofedeb.json. The build says whether the result is, byte for byte, the
deb that was published.

Other packages of the release accept any version that keeps "+mofedebN~", as
those of dch --nmu and of a binNMU do.

`

const (
	readmeRepacked  = "The files are those of the vendor's deb, in the second .orig tarball.\n"
	readmeGenerated = "The files are under " + dataDir + ", and any maintainer scripts under " + membersDir + ".\n"
	readmeCompiled  = `The .orig tarball is the vendor's, unchanged, and debian/vendor is its debian
directory. The build target compiles a copy of this tree, with the patches of
debian/patches, by that packaging. The binary targets repack the result.
`
)

//go:embed commands.sh
var commandsTest []byte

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

// sectionOf is the deb's own in the archive's layout. Otherwise it is in non-free, like the repository's one component.
func (s *source) sectionOf(b binary) string {
	section := cmp.Or(b.Get("Section"), "misc")
	if repack.ForArchive(s.Prefix) {
		return section
	}
	return "non-free/" + path.Base(section)
}

func (s *source) isNonFree() bool { return path.Dir(s.sectionOf(*s.first())) == "non-free" }

func (s *source) autobuild() string {
	if s.isNonFree() && s.Redistributable {
		return "yes"
	}
	return ""
}

func (b binary) priority() string { return cmp.Or(b.Get("Priority"), "optional") }

func (s *source) format() string {
	if debiandoc.IsNative(s.version) {
		return "3.0 (native)"
	}
	return "3.0 (quilt)"
}

func (s *source) buildDepends() string {
	depends := []string{"mofedeb (>= 1.1.0~)"} // the first to read this format
	if s.first().VendorDeb != "" {
		depends = append(depends, "patchelf")
	}
	if s.Compiled != nil {
		return strings.Join(slices.Concat(depends, []string{"fakeroot"}, s.Compiled.BuildDepends), ", ")
	}
	// dpkg-shlibdeps reads the installed libraries.
	for _, relation := range s.first().Libraries.Depends {
		name, _, _ := strings.Cut(relation, " ")
		if !slices.Contains(depends, name) && !slices.Contains([]string{"libc6", "libgcc-s1", "libstdc++6"}, name) {
			depends = append(depends, name)
		}
	}
	return strings.Join(depends, ", ")
}

func (s *source) control() string {
	first := s.first()
	head := control.New(
		"Source", s.name, "Section", s.sectionOf(*first), "Priority", first.Get("Priority"), "Maintainer", first.Get("Maintainer"),
		"Build-Depends", s.buildDepends(), "Standards-Version", standardsVersion,
		"Homepage", first.Get("Homepage"), "Rules-Requires-Root", "no", "XS-Autobuild", s.autobuild())
	if slices.ContainsFunc(s.binaries, func(b *binary) bool { return b.Get("Homepage") == "" }) {
		head.Delete("Homepage") // they would inherit it
	}
	return head.String() + s.each("", func(b binary) string {
		fields := binaryParagraph(b.Paragraph)
		fields.Set("Architecture", b.buildsFor())
		fields.Set("Depends", s.depends(b))
		for _, name := range []string{"Section", "Priority", "Homepage"} {
			if fields.Get(name) == head.Get(name) {
				fields.Delete(name)
			}
		}
		return "\n" + fields.String()
	})
}

// depends has variables for what follows from the build.
func (s *source) depends(b binary) string {
	var relations []string
	if len(b.Libraries.Depends) > 0 || b.portable {
		relations = append(relations, "${shlibs:Depends}")
	}
	if len(b.interpreters) > 0 {
		relations = append(relations, "${"+interpretersVariable+"}")
	}
	for _, relation := range dependsOf(b.Paragraph) {
		for _, sibling := range s.binaries {
			if version := b.Get("Version"); sibling.Get("Version") == version {
				relation = strings.ReplaceAll(relation, sibling.name()+" (= "+version+")", sibling.name()+" (= ${binary:Version})")
			}
		}
		if relation != "" && !slices.Contains(slices.Concat(b.Libraries.Depends, b.interpreters), relation) {
			relations = append(relations, relation)
		}
	}
	return strings.Join(relations, ",\n")
}

// tested names the packages that have commands.
func (s *source) tested() (names []string) {
	for _, b := range s.binaries {
		if b.hasCommands {
			names = append(names, b.name())
		}
	}
	return names
}

// debianFiles returns the debian directory.
func (s *source) debianFiles() ([]file, error) {
	instructions, err := json.MarshalIndent(s.instructions(), "", "  ")
	if err != nil {
		return nil, err
	}
	readme, build := readmeGenerated, ""
	if s.Compiled != nil {
		readme, build = readmeCompiled, compileRule
	} else if s.first().VendorDeb != "" {
		readme = readmeRepacked
	}
	binaryTargets := "binary binary-arch binary-indep"
	if s.architectures(binary.architecture)[0] == "all" {
		binaryTargets = "binary-arch:\n\nbinary binary-indep"
	}
	files := []file{
		{name: "debian/README.source", data: []byte(readmeSource + readme)},
		{name: changelogFile, data: s.changelog},
		{name: controlFile, data: []byte(s.control())},
		{name: copyrightFile, data: s.copyright},
		{name: instructionsFile, data: append(instructions, '\n')},
		{name: "debian/rules", executable: true, data: fmt.Appendf(nil, rulesTemplate, build, binaryTargets)},
		{name: "debian/source/format", data: []byte(s.format() + "\n")},
		{name: "debian/source/lintian-overrides", data: []byte(s.overrides())},
	}
	if names := s.tested(); len(names) > 0 {
		test := control.New("Test-Command", "debian/tests/commands "+strings.Join(names, " "), "Features", "test-name=commands",
			"Depends", strings.Join(names, ", "), "Restrictions", "superficial")
		files = append(files, file{name: "debian/tests/commands", executable: true, data: commandsTest}, file{name: "debian/tests/control", data: test.Bytes()})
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
	return append(files, s.tree...), nil
}

func (s *source) overrides() string {
	text := "# The lintian of an older release does not know the current policy.\n" + s.name + " source: newer-standards-version\n" +
		"# The changelog has the date of the vendor's files, so that a build can be repeated.\n" + s.name + " source: timewarp-standards-version\n"
	if slices.ContainsFunc(s.tree, func(f file) bool { return bytes.HasPrefix(f.data, []byte(elfinfo.Magic)) }) {
		text += "# The executable is published as it was built; its source is mofedeb's own repository.\n" + s.name + " source: source-is-missing\n"
	}
	if len(s.name+s.version) > 60 {
		text += "# The version must hold the vendor's, and the release, for upgrades to go in order.\n" +
			s.name + " source: package-has-long-file-name\n" + s.name + " source: source-package-component-has-long-file-name\n"
	}
	if s.isNonFree() && !strings.Contains(s.first().Get("Section"), "/") {
		text += "# The package is free, and lies in non-free only because the repository has no other component.\n" + s.name + " source: archive-liberty-mismatch\n"
	}
	return text
}
