package repack

import (
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/recipes"
)

// override excuses lintian's tags in the packages that have a certain kind of file.
type override struct {
	tags    string
	reason  string
	applies func(*placedFile) bool
}

func named(patterns ...string) func(*placedFile) bool {
	return func(file *placedFile) bool {
		return file.Kind != deb.Directory && recipes.MatchesFile(file.plan.Path, patterns...)
	}
}

func isELF(file *placedFile) bool { return file.content.elf != nil }

// inheritedFaults lists what lintian finds in the vendor's files, and a repack cannot or should not fix.
func inheritedFaults() []override {
	return []override{
		{"unstripped-binary-or-object embedded-library", "The binaries are as the vendor linked them; stripping after patchelf can break them.", isELF},
		{"statically-linked-binary", "The vendor linked this program statically.", func(file *placedFile) bool {
			return isELF(file) && len(file.content.elf.Needed) == 0 && file.content.Mode&0o111 != 0
		}},
		{"shared-library-is-executable", "File modes are the vendor's.", func(file *placedFile) bool {
			return isELF(file) && file.content.elf.Soname != "" && file.content.Mode&0o111 != 0
		}},
		{"library-not-linked-against-libc", "The vendor linked this library without libc.", func(file *placedFile) bool {
			return isELF(file) && file.content.elf.Soname != "" && !slices.Contains(file.content.elf.Needed, "libc.so.6")
		}},
		{"script-uses-unversioned-python-in-shebang", "The script may be Python 2, so its first line is left alone.", func(file *placedFile) bool {
			return file.interpreter() == "python"
		}},
		{"missing-systemd-service-for-init.d-rcS-script", "The init script is the vendor's, and is never enabled.", named("/etc/init.d")},
		{"udev-rule-in-etc", "The rule is a conffile, where the vendor put it.", named("/etc/udev/rules.d")},
		{"non-empty-dependency_libs-in-la-file", "Programs that link the vendor's static libraries need this list.", named("*.la")},
		{"FSSTND-dir-in-usr", "Open MPI has its paths compiled in, and must stay where the vendor put it.", named("/usr/mpi")},
	}
}

func descriptionFaults(description string) (tags string) {
	synopsis, rest, _ := strings.Cut(description, "\n")
	letters := func(text string) string {
		return regexp.MustCompile(`[^a-z0-9]`).ReplaceAllString(strings.ToLower(text), "")
	}
	if first, _, _ := strings.Cut(rest, "\n"); letters(first) == letters(synopsis) {
		tags += " description-synopsis-is-duplicated"
	}
	if len(strings.Fields(synopsis)) == 1 {
		tags += " description-too-short"
	}
	if regexp.MustCompile(`(?m)^ (\. *\S|[ \t]+\. *$)`).MatchString(rest) {
		tags += " description-contains-invalid-control-statement"
	}
	return tags
}

// explainToLintian gives a package its overrides, each with its reason.
func (d *draft) explainToLintian(prefix, compression string) {
	var text strings.Builder
	add := func(tags, reason string) {
		text.WriteString("# " + reason + "\n")
		for tag := range strings.FieldsSeq(tags) {
			text.WriteString(d.name + ": " + tag + "\n")
		}
	}
	if compression == string(codec.Zstd) {
		add("malformed-deb-archive", "dpkg reads zstd, but lintian does not expect it; mofedeb build --compression xz avoids it.")
	}
	if slices.ContainsFunc(d.files(), func(file FilePlan) bool { return fspath.Within(file.Path, "/opt") }) {
		add("dir-or-file-in-opt", "Add-on software belongs in /opt; mofedeb build --prefix /usr/lib/mofed avoids it.")
	}
	if slices.ContainsFunc(d.placed, func(file *placedFile) bool {
		return len(file.plan.RunPath) > 0 || isELF(file) && len(file.content.elf.SearchPath()) > 0
	}) {
		add("custom-library-search-path", "The vendor's libraries have Debian's SONAMEs, so they lie outside the loader's path.")
	}
	if ForArchive(prefix) && (d.vendor != nil || d.kind == recipes.Kernel) {
		text.WriteString("# mofedeb reads these fields on the nodes.\n" + d.name + ": unknown-field Mofedeb-*\n")
	}
	if ForArchive(prefix) && slices.ContainsFunc(d.placed, named("/etc/init.d")) {
		add("init.d-script-does-not-implement-required-option script-in-etc-init.d-not-registered-via-update-rc.d", "The script is the vendor's, and is never enabled: a unit runs it.")
	}
	// Lintian's limit is 60, and the revision may yet grow.
	if ForArchive(prefix) && len(d.name+d.version.String()) > 55 {
		add("package-has-long-file-name", "The version must hold the vendor's, and the release, for upgrades to go in order.")
	}
	if ForArchive(prefix) && slices.ContainsFunc(d.placed, named("changelog.vendor.gz")) {
		add("wrong-name-for-upstream-changelog", "It is the changelog of the vendor's packaging.")
	}
	// A prefix under /usr/lib is for packages meant for Debian's archive, whose reviewers should see the vendor's faults.
	if !ForArchive(prefix) {
		for _, fault := range inheritedFaults() {
			if slices.ContainsFunc(d.placed, fault.applies) {
				add(fault.tags, fault.reason)
			}
		}
		if tags := descriptionFaults(d.description); tags != "" {
			add(tags, "The description is the vendor's.")
		}
		if slices.ContainsFunc(d.relations["Depends"], func(choices control.Alternatives) bool { return choices[0].Name == "lsb-base" }) {
			add("depends-on-obsolete-package", "The dependency is the vendor's, and Debian still provides it.")
		}
	}
	if text.Len() > 0 {
		d.addFile(recipes.File{Path: "/usr/share/lintian/overrides/" + d.name, Content: text.String()})
	}
}
