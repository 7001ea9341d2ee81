package repack

import (
	"cmp"
	"fmt"
	"path"

	"mofedeb/internal/debian/debiandoc"
	"mofedeb/recipes"
)

// sourceVersion is the version of a package's source. For a repacked one the
// whole version is the upstream part, because the .orig tarball, which holds
// the vendor's deb, must have a new name whenever that deb is another.
func (d *draft) sourceVersion() string {
	if d.vendor == nil {
		return d.version
	}
	return d.version + "-1"
}

// document gives a package the files that Debian's policy asks of each.
func (p *planner) document(d *draft) error {
	if d.frozen {
		return nil
	}
	doc := debiandoc.Package{
		Name: d.name, Version: d.sourceVersion(), Maintainer: p.Maintainer, Time: p.Time, Suite: p.suite.Name(), Licence: d.licence.Name,
	}
	if d.splitFrom != nil {
		doc.Holder = "NVIDIA Corporation and the other authors of " + d.splitFrom.name
	}
	if d.vendor != nil {
		doc.Change = fmt.Sprintf("Repack %s %s of release %s.", d.vendor.name, d.vendor.version, p.Release)
		doc.Holder = "NVIDIA Corporation and the other authors of " + d.vendor.name
		doc.Comment = "The licence is not read from the package. Its source: " + cmp.Or(d.licence.Source, "a recipe") + "."
		if !d.licence.Redistributable {
			doc.Comment += " This package is not known to be redistributable."
		}
		d.renameDocument("changelog.Debian.gz", "changelog.vendor.gz")
		if kept := d.renameDocument("copyright", "copyright.vendor"); kept != "" {
			doc.Terms = "The vendor's own notice is in " + kept + "."
		}
	}
	for _, file := range doc.Files() {
		d.addFile(recipes.File{Path: file.Path, Content: string(file.Data)})
	}
	p.explainToLintian(d)
	return nil
}

// renameDocument renames a document of the vendor's to make room for ours, and returns its new path if there is one.
func (d *draft) renameDocument(name, newName string) string {
	for _, file := range d.placed {
		if file.plan.Path == path.Join(docDir, d.name, name) {
			file.plan.Path = path.Join(docDir, d.name, newName)
			return file.plan.Path
		}
	}
	return ""
}
