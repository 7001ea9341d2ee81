package succession

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/jobs/manifest"
	"mofedeb/recipes"
	"mofedeb/repack"
)

const (
	docDir = "/usr/share/doc"
	// In this section, apt hands a package's mark of manual installation on to its dependencies.
	transitionalSection = "oldlibs"
)

func (p *predecessor) isTransitional() bool {
	return path.Base(p.record.Control.Get("Section")) == transitionalSection
}

// addTransitional gives each package of an older build that others have absorbed an empty successor. Without
// one, apt would have to remove it, and holds back its heir instead. It returns what the previous build had and this lacks.
func (f *fitter) addTransitional(leftOut []repack.LeftOut) (gone []manifest.Gone) {
	heirs := map[string]control.Relations{}
	for _, n := range f.history {
		for _, old := range n.packages {
			// What the bundle still has was not absorbed, and its rivals may conflict with its name.
			inBundle := slices.ContainsFunc(leftOut, func(out repack.LeftOut) bool { return out.Vendor == old.vendorName() })
			if n.side < 0 && old.record.Name != "" && f.packages[old.name] == nil && !inBundle {
				if heirs[old.name] = f.heirsOf(old); heirs[old.name] != nil {
					f.add(f.transitional(old, heirs[old.name]))
				}
			}
		}
	}
	previous := slices.IndexFunc(f.history, func(n neighbour) bool { return n.sameSuite && n.side < 0 && n.State != aptrepo.Withdrawn })
	if previous < 0 {
		return nil
	}
	for _, old := range f.history[previous].packages {
		if old.record.Name != "" && !old.isTransitional() && (f.packages[old.name] == nil || heirs[old.name] != nil) {
			gone = append(gone, manifest.Gone{
				Package: old.name, Vendor: old.vendorName(), LastIn: f.history[previous].Version, Heirs: heirs[old.name].String(), Holds: old.holds(),
			})
		}
	}
	return gone
}

// heirsOf returns the packages that take the place of an old one: by the vendor's word, or by having all of its files.
func (f *fitter) heirsOf(old *predecessor) control.Relations {
	if old.isTransitional() {
		heirs := old.relations.Clone()["Depends"]
		for i := range heirs {
			if heirs[i] = slices.DeleteFunc(heirs[i], func(r control.Relation) bool { return f.packages[r.Name] == nil }); len(heirs[i]) == 0 {
				return nil
			}
		}
		return heirs
	}
	declared := slices.DeleteFunc(f.sorted(), func(p *successor) bool { return !absorbs(p.Original.Relations, old.record.Vendor) })
	if len(declared) > 0 {
		return control.Relations{anyOf(declared)}
	}
	groups := map[string]control.Alternatives{}
	for path, entry := range old.tree() {
		switch {
		case entry.dir || isAboutPackage(path, old.name):
		case len(f.owners[path]) == 0:
			return nil
		default:
			owners := anyOf(f.owners[path])
			groups[owners.String()] = owners
		}
	}
	var heirs control.Relations
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		heirs = append(heirs, groups[key])
	}
	return heirs
}

// isAboutPackage is true of the files that are named after their package, and so end with it.
func isAboutPackage(path, name string) bool {
	return fspath.Within(path, docDir+"/"+name) || path == "/usr/share/lintian/overrides/"+name || strings.HasSuffix(path, "-"+name+".preset")
}

// absorbs reports whether a package's relations say that it takes the place of another of the vendor's.
func absorbs(relations repack.Relations, other *repack.Vendor) bool {
	names := func(field string) bool {
		return slices.ContainsFunc(relations[field], func(choices control.Alternatives) bool {
			return choices[0].Name == other.Name && (field == "Provides" || choices[0].Allows(other.Version))
		})
	}
	return other != nil && names("Replaces") && (names("Conflicts") || names("Breaks") || names("Provides"))
}

func anyOf(packages []*successor) (choices control.Alternatives) {
	for _, p := range packages {
		choices = append(choices, control.Relation{Name: p.Name})
	}
	return choices
}

// transitional keeps the vendor's last version, so that the package is free to come back.
// It takes any version of its heirs, so that it holds nothing back.
func (f *fitter) transitional(old *predecessor, heirs control.Relations) repack.Package {
	heir := f.packages[heirs[0][0].Name]
	p := repack.Package{
		Name: old.name, Version: heir.Version, Architecture: "all", Kind: recipes.Meta, Licence: manifest.OwnLicence(),
		Maintainer: heir.Maintainer, Area: heir.Area, Section: transitionalSection, Relations: repack.Relations{"Depends": heirs},
		Description: fmt.Sprintf("transitional package for %s\nAnother package has taken the place of this one, which is empty.\nIt can be removed.", heir.Name),
		Compression: heir.Compression, Time: heir.Time,
	}
	p.Version.Base = baseOf(old.version)
	p.Changelog = &debiandoc.Package{Name: p.Name, Maintainer: p.Maintainer, Time: p.Time, Suite: f.build.Suite, Licence: p.Licence.Name}
	copyright := p.Changelog.CopyrightFile()
	p.Files = []repack.FilePlan{{Path: copyright.Path, Content: copyright.Data}}
	return p
}

// yieldToAbsorbers serves a package that a newer release, published without knowing it, has absorbed. If the two
// met over the vendor's name, apt would hold the heir back; as it is, apt removes this one when its dependencies move on.
func (f *fitter) yieldToAbsorbers() {
	for _, n := range f.history {
		for _, p := range f.packages {
			if n.side <= 0 || n.versions[p.Name] != "" || !slices.ContainsFunc(n.packages, func(heir *predecessor) bool { return absorbs(heir.relations, p.Vendor) }) {
				continue
			}
			isOwnName := func(choices control.Alternatives) bool { return choices[0].Name == p.Vendor.Name }
			p.Relations["Provides"] = slices.DeleteFunc(p.Relations["Provides"], isOwnName)
			conflicts := p.Relations["Conflicts"]
			if i := slices.IndexFunc(conflicts, isOwnName); i >= 0 {
				conflicts[i][0].Operator, conflicts[i][0].Version = ">=", "0~" // every real package, and no bare Provides
			}
		}
	}
}
