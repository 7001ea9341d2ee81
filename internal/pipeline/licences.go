package pipeline

import (
	"cmp"
	"slices"

	"mofedeb/recipes"
)

// LicenceEntry is one line of the licence report.
type LicenceEntry struct {
	Package   string          `json:"package,omitempty"` // empty if it was left out
	Vendor    string          `json:"vendor,omitempty"`  // empty if it was generated
	Published bool            `json:"published"`
	Licence   recipes.Licence `json:"licence"`
}

// Licences lists the packages of a build, and then the vendor's that it left out.
func (m Manifest) Licences() []LicenceEntry {
	entries := []LicenceEntry{}
	for _, p := range m.Packages {
		entry := LicenceEntry{Package: p.Name, Published: true, Licence: p.Licence}
		if p.Vendor != nil {
			entry.Vendor = p.Vendor.Name
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b LicenceEntry) int { return cmp.Compare(a.Package, b.Package) })
	for _, out := range m.LeftOut {
		entries = append(entries, LicenceEntry{Vendor: out.Vendor, Licence: out.Licence})
	}
	return entries
}
