package repack

import (
	"cmp"
	"fmt"
	"path"

	"mofedeb/internal/debian/debiandoc"
	"mofedeb/recipes"
)

// document gives a package the copyright file that Debian's policy asks for, and returns what its changelog says.
func (f finisher) document(d *draft) *debiandoc.Package {
	if d.frozen {
		return nil
	}
	doc := debiandoc.Package{
		Name: d.name, Maintainer: f.maintainer, Time: f.time, Suite: f.suite.Name(), Licence: d.licence.Name,
	}
	if d.splitFrom != nil {
		doc.Holder = "NVIDIA Corporation and the other authors of " + d.splitFrom.name
	}
	if d.vendor != nil {
		doc.Change = fmt.Sprintf("Repack %s %s of release %s.", d.vendor.name, d.vendor.version, f.release)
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
	copyright := doc.CopyrightFile()
	if d.vendor != nil && f.sources[d.vendor.name] != nil {
		source := f.sources[d.vendor.name]
		doc.Change = fmt.Sprintf("Build the source of release %s, to install beside Debian's own packages.", f.release)
		if source.Copyright != nil {
			copyright.Data = source.Copyright
		}
	}
	d.addFile(recipes.File{Path: copyright.Path, Content: string(copyright.Data)})
	d.explainToLintian(f.prefix, f.compression)
	return &doc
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
