package repack

import (
	"slices"
	"strings"

	"mofedeb/internal/codec"
	"mofedeb/internal/deb"
	"mofedeb/internal/fspath"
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

// inheritedFaults are those of the vendor's files that a repack cannot or should not mend.
func inheritedFaults() []override {
	return []override{
		{"unstripped-binary-or-object embedded-library", "The binaries are as the vendor linked them; stripping after patchelf can break them.", isELF},
		{"statically-linked-binary", "The vendor linked this program statically.", func(file *placedFile) bool {
			return isELF(file) && len(file.content.elf.Needed) == 0 && file.content.Mode&0o111 != 0
		}},
		{"shared-library-is-executable", "File modes are the vendor's.", func(file *placedFile) bool {
			return isELF(file) && file.content.elf.Soname != "" && file.content.Mode&0o111 != 0
		}},
		{"non-empty-dependency_libs-in-la-file", "Programs that link the vendor's static libraries need this list.", named("*.la")},
		{"FSSTND-dir-in-usr", "Open MPI has its paths compiled in, and must stay where the vendor put it.", named("/usr/mpi")},
	}
}

// explainToLintian gives a package its overrides, each with its reason.
func (p *planner) explainToLintian(d *draft) {
	var text strings.Builder
	add := func(tags, reason string) {
		text.WriteString("# " + reason + "\n")
		for tag := range strings.FieldsSeq(tags) {
			text.WriteString(d.name + ": " + tag + "\n")
		}
	}
	if p.Compression == string(codec.Zstd) {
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
	// Debian's archive is to judge the vendor's faults for itself.
	if !fspath.Within(p.Prefix, "/usr/lib") {
		for _, fault := range inheritedFaults() {
			if slices.ContainsFunc(d.placed, fault.applies) {
				add(fault.tags, fault.reason)
			}
		}
	}
	if text.Len() > 0 {
		d.addFile(recipes.File{Path: "/usr/share/lintian/overrides/" + d.name, Content: text.String()})
	}
}
