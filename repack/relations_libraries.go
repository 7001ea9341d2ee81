package repack

import (
	"slices"

	"mofedeb/internal/debian/control"
	"mofedeb/resolver"
)

// Libraries says which of a package's dependencies stand for Debian's shared libraries. They are ${shlibs:Depends} in its source.
type Libraries struct {
	Depends []string `json:"depends,omitempty"`
	// Debian holds their SONAMEs, and Others all further ones that the package needs. Both are sorted.
	Debian []string `json:"debian,omitempty"`
	Others []string `json:"others,omitempty"`
}

func (d *draft) libraries(suite *resolver.Suite) (l Libraries) {
	var needed, debian []string
	for _, file := range d.placed {
		if elf := file.content.elf; elf != nil && elf.Architecture == suite.Architecture() {
			needed, debian = append(needed, elf.Needed...), append(debian, file.debianLibraries...)
		}
	}
	for _, soname := range slices.Compact(slices.Sorted(slices.Values(needed))) {
		var owners []control.Relation
		if slices.Contains(debian, soname) {
			relation, _ := suite.LibraryDepends(soname)
			owners = slices.Collect(control.ScanRelations(relation))
		}
		for _, choices := range d.relations["Depends"] {
			if slices.ContainsFunc(owners, func(owner control.Relation) bool { return owner.Name == choices[0].Name }) {
				l.Depends, l.Debian = appendNew(l.Depends, choices.String()), appendNew(l.Debian, soname)
			}
		}
		if !slices.Contains(l.Debian, soname) {
			l.Others = append(l.Others, soname)
		}
	}
	return l
}
