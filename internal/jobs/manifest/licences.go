package manifest

import (
	"cmp"
	"slices"

	"mofedeb/aptrepo"
	"mofedeb/recipes"
)

// LicenceEntry is one line of the licence report.
type LicenceEntry struct {
	Package   string          `json:"package,omitempty"` // empty if it was left out
	Vendor    string          `json:"vendor,omitempty"`  // empty if it was generated
	Published bool            `json:"published"`
	Licence   recipes.Licence `json:"licence"`
}

// OwnLicence is that of the packages that are part of mofedeb.
func OwnLicence() recipes.Licence {
	return recipes.Licence{Name: "Apache-2.0", Source: "part of mofedeb", Redistributable: true}
}

// LicenceReport is Licences of a published build, with the packages that only the repository knows.
func LicenceReport(repository *aptrepo.Repository, release aptrepo.Release) ([]LicenceEntry, error) {
	manifest, err := Read(repository, release.Build)
	if err != nil {
		return nil, err
	}
	entries := manifest.Licences()
	own := []string{"mofed-archive-keyring"}
	// A pruned release no longer says whether it had the tool.
	packages, _ := repository.Packages(release.Build)
	if slices.ContainsFunc(packages, func(p aptrepo.Package) bool { return p.Name() == "mofedeb" }) {
		own = append(own, "mofedeb")
	}
	for i, name := range own {
		entries = slices.Insert(entries, i, LicenceEntry{Package: name, Published: true, Licence: OwnLicence()})
	}
	return entries, nil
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
