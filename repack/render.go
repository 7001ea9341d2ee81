package repack

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
)

// Render turns a package's values into the text that is written and recorded.
func (p Package) Render() PackagePlan {
	plan := PackagePlan{
		Name: p.Name, Version: p.Version.String(), Architecture: p.Architecture, Kind: p.Kind, Vendor: p.Vendor, Licence: p.Licence,
		Control: p.Control(), Scripts: map[string]string{}, Files: p.AllFiles(), CopyPayload: p.CopyPayload,
		External: p.External, Exceptions: p.Exceptions, Changes: p.Changes, Compression: p.Compression, Time: p.Time,
	}
	for name, script := range p.Scripts.Members() {
		plan.Scripts[name] = string(script)
	}
	return plan
}

// Control lists the fields that are published. Any other field of the vendor's, such as Essential, is dropped.
func (p Package) Control() control.Paragraph {
	fields := control.New("Package", p.Name, "Version", p.Version.String(), "Architecture", p.Architecture, "Maintainer", p.Maintainer)
	for _, field := range relationFields() {
		fields.Set(field, p.Relations[field].String())
	}
	fields.Set("Section", p.Area.section(p.Section))
	fields.Set("Priority", "optional")
	fields.Set("Homepage", p.Homepage)
	if p.Vendor != nil {
		fields.Set("Source", p.sourceField())
		fields.Set("Mofedeb-Vendor-Package", p.Vendor.Name)
		fields.Set("Mofedeb-Vendor-Version", p.Vendor.Version)
	}
	if i := slices.IndexFunc(p.Changes, func(c Change) bool { return c.Kind == Uncompilable }); i >= 0 {
		fields.Set("Mofedeb-Uncompilable", p.Changes[i].Subject)
	}
	if i := slices.IndexFunc(p.Changes, func(c Change) bool { return c.Kind == KernelRange }); i >= 0 {
		fields.Set("Mofedeb-Kernel-Limit", p.Changes[i].Subject)
	}
	fields.Set("Description", p.Description)
	return fields
}

func (p Package) sourceField() string {
	name, version := p.source()
	return name + " (" + version + ")"
}

// source returns the name and version of a package's source. Our suffix has to lie in
// the Debian revision of that, so that all our revisions share the vendor's .orig tarball.
func (p Package) source() (name, version string) {
	if p.Source != nil {
		p.Name, p.Version.Base = p.Source.Name, p.Source.Base
	} else if p.Vendor != nil && !strings.Contains(p.Version.Base, "-") {
		p.Version.Base += "-1"
	}
	return p.Name, p.Version.String()
}

// AllFiles returns Files and the changelog, sorted by path.
func (p Package) AllFiles() []FilePlan {
	if p.Changelog == nil {
		return p.Files
	}
	document := *p.Changelog
	document.Name, document.Version = p.source()
	changelog := document.ChangelogFile()
	changelog.Path = path.Join(docDir, p.Name, path.Base(changelog.Path))
	files := slices.DeleteFunc(slices.Clone(p.Files), func(file FilePlan) bool { return file.Path == changelog.Path })
	files = append(files, FilePlan{Path: changelog.Path, Content: changelog.Data})
	slices.SortFunc(files, func(a, b FilePlan) int { return cmp.Compare(a.Path, b.Path) })
	return files
}
