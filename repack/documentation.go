package repack

import (
	"path"
	"slices"

	"mofedeb/recipes"
)

// document gives a package the files that Debian's policy asks of each.
func (p *planner) document(d *draft) error {
	copyright := path.Join(docDir, d.name, "copyright")
	if !d.frozen && !slices.ContainsFunc(d.files(), func(file FilePlan) bool { return file.Path == copyright }) {
		d.addFile(recipes.File{Path: copyright, Content: "License: " + d.licence.Name + "\nSource of this fact: " + d.licence.Source + "\n"})
	}
	return nil
}
