package repack

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/resolver"
)

// finisher turns drafts into the packages of the plan, and adds the documents that each must have.
type finisher struct {
	suite                                    *resolver.Suite
	prefix, release, maintainer, compression string
	time                                     time.Time
	// sources gives, by vendor name, the source of each package that was compiled from a source bundle.
	sources map[string]*CompiledSource
}

// finish returns the plan, with its packages in order of name.
func (f finisher) finish(drafts []*draft) (*Plan, error) {
	plan := &Plan{LeftOut: []LeftOut{}}
	names := map[string]*draft{}
	for _, d := range drafts {
		if d.leftOut != nil {
			plan.LeftOut = append(plan.LeftOut, *d.leftOut)
			continue
		}
		if other := names[d.name]; other != nil {
			return nil, fmt.Errorf("%s would be named %s, like another package; pass --exclude %[1]s", other.vendor.name, d.name)
		}
		names[d.name] = d
		finished, err := f.finishPackage(d)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.name, err)
		}
		plan.Packages = append(plan.Packages, finished)
	}
	slices.SortFunc(plan.Packages, func(a, b Package) int { return cmp.Compare(a.Name, b.Name) })
	if ForArchive(f.prefix) {
		assignAreas(plan.Packages)
	}
	return plan, nil
}

func (f finisher) finishPackage(d *draft) (Package, error) {
	d.restoreOpt()
	changelog := f.document(d)
	files, err := d.distinctFiles()
	if err != nil {
		return Package{}, err
	}
	pkg := f.outline(d)
	pkg.Files, pkg.Changelog, pkg.Scripts = files, changelog, d.scripts
	pkg.External, pkg.Exceptions = slices.Compact(slices.Sorted(slices.Values(d.external))), d.exceptions
	if d.vendor != nil {
		pkg.Original, pkg.Libraries = d.original(), d.libraries(f.suite)
		dropped := slices.ContainsFunc(d.changes, func(c Change) bool { return c.Kind == DroppedFile })
		// A zstd payload cannot be copied into a build that asks for xz.
		usable := !d.vendor.zstd || f.compression == string(codec.Zstd)
		pkg.CopyPayload = usable && !dropped && changelog == nil && !slices.ContainsFunc(files, FilePlan.Changed)
		d.noteFieldChanges(pkg.Control())
	}
	for _, member := range slices.Sorted(maps.Keys(d.lostMembers)) {
		d.note(LostMember, member, "%s", d.lostMembers[member])
	}
	pkg.Changes = d.changes
	return pkg, nil
}

func (d *draft) original() Original {
	original := Original{Relations: d.declared, Directories: map[string]bool{}, Links: map[string]string{}}
	for _, file := range d.vendor.files {
		switch file.Kind {
		case deb.Directory:
			original.Directories[file.Path] = true
		case deb.Symlink:
			original.Links[file.Path] = file.Link
		}
	}
	return original
}

// files lists the vendor's files and the generated ones.
func (d *draft) files() []FilePlan {
	return append(mapped(d.placed, func(file *placedFile) FilePlan { return file.plan }), d.added...)
}

// distinctFiles returns the files in order of path. Merging directories can bring two files to one path.
// That is an error, unless one is a directory or a link that led to the other.
func (d *draft) distinctFiles() ([]FilePlan, error) {
	harmless := map[string]bool{}
	for _, file := range d.placed {
		selfLink := file.Kind == deb.Symlink && fspath.LinkTarget(file.plan.Path, cmp.Or(file.plan.Link, file.Link)) == file.plan.Path
		harmless[file.Path] = !d.frozen && (selfLink || file.Kind == deb.Directory)
	}
	byPath := map[string]FilePlan{}
	for _, file := range d.files() {
		earlier, taken := byPath[file.Path]
		switch {
		case !taken || harmless[earlier.From]:
			byPath[file.Path] = file
		case harmless[file.From] || (file.From == "" && file.Link != "" && file.Link == earlier.Link):
		default:
			return nil, fmt.Errorf("%s and %s would both be %s; move or drop one with a recipe",
				cmp.Or(earlier.From, "a generated file"), cmp.Or(file.From, "a generated file"), file.Path)
		}
	}
	return slices.SortedFunc(maps.Values(byPath), func(a, b FilePlan) int { return cmp.Compare(a.Path, b.Path) }), nil
}

// outline returns the package without its files and scripts.
func (f finisher) outline(d *draft) Package {
	pkg := Package{
		Name: d.name, Version: d.version, Architecture: d.architecture, Kind: d.kind, Licence: d.licence,
		Maintainer: f.maintainer, Section: d.section(), Description: d.description, Relations: d.relations,
		Changes: d.changes, Compression: f.compression, Time: f.time,
	}
	if d.vendor == nil {
		return pkg
	}
	pkg.Vendor = &Vendor{d.vendor.name, d.vendor.version, d.vendor.scripts}
	pkg.Description = repackedDescription(d.vendor.name, d.description)
	if homepage := d.vendor.control.Get("Homepage"); strings.HasPrefix(homepage, "http") && !strings.ContainsAny(homepage, " \n<>\"") {
		pkg.Homepage = homepage
	}
	pkg.Source = f.sources[d.vendor.name]
	return pkg
}

func (d *draft) section() string {
	if d.isMeta() {
		return "metapackages"
	}
	if d.vendor != nil {
		section := path.Base(strings.ToLower(d.vendor.control.Get("Section")))
		if slices.Contains(strings.Fields("admin debug devel doc kernel libdevel libs net python utils"), section) {
			return section
		}
	}
	return "net"
}

func repackedDescription(vendorName, description string) string {
	if strings.HasPrefix(description, "\n") {
		description = vendorName + description
	}
	if strings.Contains(description, "\n") {
		description += "\n"
	}
	return description + "\nThis is NVIDIA's " + vendorName + ",\nrepacked to install beside Debian's own packages."
}

func (d *draft) noteFieldChanges(ours control.Paragraph) {
	for _, name := range d.vendor.control.Names() {
		if old := d.vendor.control.Get(name); old != ours.Get(name) && name != "Installed-Size" && name != "Description" {
			d.note(ChangedField, name, "was: %s", strings.Join(strings.Fields(old), " "))
		}
	}
}
