package prebuilt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/driver/peermem"
)

// matches is the control field that lists the Debian packages whose version must match a module's exactly.
const matches = "Mofedeb-Matches"

// buildTool matches what a DKMS package needs only to compile.
var buildTool = regexp.MustCompile(`^(dkms|make|patch|quilt|build-essential|debhelper|module-assistant|autoconf|automake|libtool|bison|flex|pkg-config|pkgconf|` +
	`coccinelle|.*-dev|(gcc|g\+\+|linux-headers|linux-image|python3-distutils)(-.*)?)$`)

// describe returns the control fields of the package of modules.
func (j *job) describe(p plan, version string) (control.Paragraph, error) {
	depends, provides := []string{"kmod"}, []string{dkms.Prebuilt}
	var conflicts, matched []string
	for _, s := range p.sources {
		needs, err := control.ParseRelations(list([]string{s.Control.Get("Pre-Depends"), s.Control.Get("Depends")}))
		if err != nil {
			return control.Paragraph{}, fmt.Errorf("the Depends of %s: %w", s.Name(), err)
		}
		for _, need := range needs {
			if !s.needsToRun(need[0].Name) || p.standsFor(need[0].Name) {
				continue
			}
			if found, _ := choose(j.suite, need.String(), isBackport(s.version())); s.fromDebian() && upstreamPart(found.Version) == upstreamPart(s.version()) {
				need = control.Alternatives{{Name: found.Name, Operator: "=", Version: found.Version}}
				matched = append(matched, need.String())
			}
			// An earlier kernel's modules stay installed when these packages are upgraded.
			if need[0].Operator == "=" {
				need[0].Operator = ">="
			}
			depends = append(depends, need.String())
		}
		if s.fromDebian() {
			// This is how nvidia-driver accepts modules in place of the DKMS package.
			provides = append(provides, slices.DeleteFunc(namesIn(s.Control.Get("Provides")), func(name string) bool { return strings.Contains(name, "dkms") })...)
		} else {
			conflicts = append(conflicts, s.Name(), s.Control.Get("Conflicts"))
		}
	}
	image := imagePrefix + p.kernel + " | " + imagePrefix + p.kernel + "-unsigned"
	if _, known := j.suite.Candidate(image); known && len(j.Headers) == 0 { // a custom kernel may come from anywhere
		depends = append(depends, image)
	}
	var backported string
	if p.backported {
		backported = "yes"
	}
	return control.New(
		"Package", p.name, "Version", version, "Architecture", Architecture,
		"Maintainer", p.sources[0].Control.Get("Maintainer"), "Section", "non-free/kernel", "Priority", "optional",
		"Depends", list(depends), "Recommends", peermem.Name, "Conflicts", list(conflicts), "Provides", list(provides),
		builtFrom, p.recipe.String(), matches, list(matched), backportedField, backported,
		"Description", "OFED kernel modules for Linux "+p.kernel+"\n"+details(p),
	), nil
}

// standsFor reports whether the modules take the place of a package: one of their sources, or the vendor's original of that.
func (p plan) standsFor(name string) bool {
	return slices.ContainsFunc(p.sources, func(s source) bool {
		return s.Name() == name || slices.Contains(namesIn(s.Control.Get("Conflicts")), name)
	})
}

// needsToRun separates a DKMS package's run-time dependencies from its build tools. For a
// vendor package, the run-time dependencies are all our own packages.
func (s source) needsToRun(name string) bool {
	if s.fromDebian() {
		return !buildTool.MatchString(name)
	}
	return strings.HasPrefix(name, "mofed-") || name == dkms.Signpost
}

func upstreamPart(version string) string {
	upstream, _, _ := strings.Cut(version, "-")
	return upstream
}

// list joins relations, each once.
func list(relations []string) string {
	var kept []string
	for _, relation := range relations {
		if relation != "" && !slices.Contains(kept, relation) {
			kept = append(kept, relation)
		}
	}
	return strings.Join(kept, ", ")
}

// details repeats the driver's own description, which says what it displaces.
func details(p plan) string {
	text := "Compiled from " + strings.Join(p.sourceNames(), ", ") + ".\nOther DKMS packages join it through: mofedeb modules --with\n\n"
	_, long, _ := strings.Cut(p.sources[0].Control.Get("Description"), "\n")
	if _, notice, found := strings.Cut(long, dkms.NoticeStart); found {
		for line := range strings.Lines(dkms.NoticeStart + notice) {
			if line = strings.TrimPrefix(line, " "); strings.TrimSpace(line) == "." {
				line = "\n"
			}
			text += line
		}
	}
	return strings.TrimSpace(text)
}

// A draft is a package that is yet to be written.
type draft struct {
	deb.Spec
	doc             debiandoc.Package
	redistributable bool
}

func modulesDraft(p plan, fields control.Paragraph, files []deb.File) draft {
	scripts := dkms.PrebuiltScripts(p.name, p.driver.Name, p.kernel, details(p))
	watch, marker := dkms.KernelWatch(p.name)
	scripts.Add(watch)
	d := draft{
		Spec: deb.Spec{Control: fields, Members: scripts.Members(), Files: append(files, marker)},
		doc: debiandoc.Package{
			Change: "Compiled by mofedeb for Linux " + p.kernel + ".", Licence: p.sources[0].Licence, Holder: "NVIDIA Corporation and others",
			Terms: "See the copyright.* files beside this one, which come from the packages that were compiled.",
		},
		// Debian's indexes state no licence, and an unknown one counts as not redistributable.
		redistributable: !slices.ContainsFunc(p.sources, func(s source) bool { return !s.Redistributable }),
	}
	if slices.ContainsFunc(p.sources, source.fromDebian) {
		d.doc.Licence += " and other"
	}
	return d
}
