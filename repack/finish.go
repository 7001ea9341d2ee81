package repack

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
)

// finish turns the drafts into the plan.
func (p *planner) finish() (*Plan, error) {
	plan := &Plan{Packages: []PackagePlan{}, LeftOut: []LeftOut{}}
	names := map[string]*draft{}
	for _, d := range p.drafts {
		if d.leftOut != nil {
			plan.LeftOut = append(plan.LeftOut, *d.leftOut)
			continue
		}
		if other := names[d.name]; other != nil {
			return nil, fmt.Errorf("%s would be named %s, like another package; pass --exclude %[1]s", other.vendor.name, d.name)
		}
		names[d.name] = d
		finished, err := p.finishPackage(d)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.name, err)
		}
		plan.Packages = append(plan.Packages, finished)
	}
	slices.SortFunc(plan.Packages, func(a, b PackagePlan) int { return cmp.Compare(a.Name, b.Name) })
	return plan, nil
}

func (p *planner) finishPackage(d *draft) (PackagePlan, error) {
	d.restoreOpt()
	if err := p.document(d); err != nil {
		return PackagePlan{}, err
	}
	files, err := d.distinctFiles()
	if err != nil {
		return PackagePlan{}, err
	}
	fields := p.control(d)
	slices.Sort(d.external)
	plan := PackagePlan{
		Name: d.name, Version: d.version, Architecture: d.architecture, Kind: d.kind, Licence: d.licence,
		Control: fields.String(), Scripts: map[string]string{}, Files: files, External: slices.Compact(d.external),
		Exceptions: d.exceptions, Compression: p.Compression, Time: p.Time,
	}
	for name, script := range d.scripts.Members() {
		plan.Scripts[name] = string(script)
	}
	if d.vendor != nil {
		plan.Vendor = &Vendor{d.vendor.name, d.vendor.version, d.vendor.scripts}
		dropped := slices.ContainsFunc(d.changes, func(c Change) bool { return c.Kind == DroppedFile })
		// Whoever asks for xz cannot use zstd.
		usable := !d.vendor.zstd || p.Compression == string(codec.Zstd)
		plan.CopyPayload = usable && !dropped && !slices.ContainsFunc(files, FilePlan.Changed)
		d.noteFieldChanges(fields)
	}
	for _, member := range slices.Sorted(maps.Keys(d.lostMembers)) {
		d.note(LostMember, member, "%s", d.lostMembers[member])
	}
	plan.Changes = d.changes
	return plan, nil
}

// files lists the vendor's files and the generated ones.
func (d *draft) files() []FilePlan {
	return append(mapped(d.placed, func(file *placedFile) FilePlan { return file.plan }), d.added...)
}

// distinctFiles sorts the files. Merging directories can bring two to one path,
// which is harmless for directories and for a link that led to the other.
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

// control lists the fields that are published. Any other field of the vendor's, such as Essential, goes.
func (p *planner) control(d *draft) control.Paragraph {
	var vendor control.Paragraph
	if d.vendor != nil {
		vendor = d.vendor.control
	}
	section := path.Base(strings.ToLower(vendor.Get("Section")))
	if d.isMeta() {
		section = "metapackages"
	} else if !slices.Contains(strings.Fields("admin debug devel doc kernel libdevel libs net python utils"), section) {
		section = "net"
	}
	fields := control.New("Package", d.name, "Version", d.version, "Architecture", d.architecture, "Maintainer", p.Maintainer)
	for _, field := range relationFields() {
		fields.Set(field, d.relations[field].String())
	}
	fields.Set("Section", "non-free/"+section)
	fields.Set("Priority", "optional")
	if homepage := vendor.Get("Homepage"); strings.HasPrefix(homepage, "http") && !strings.ContainsAny(homepage, " \n<>\"") {
		fields.Set("Homepage", homepage)
	}
	description := d.description
	if d.vendor != nil {
		fields.Set("Source", p.sourceField(d))
		fields.Set("Mofedeb-Vendor-Package", d.vendor.name)
		fields.Set("Mofedeb-Vendor-Version", d.vendor.version)
		if strings.HasPrefix(description, "\n") {
			description = d.vendor.name + description
		}
		if strings.Contains(description, "\n") {
			description += "\n"
		}
		description += "\nThis is NVIDIA's " + d.vendor.name + ",\nrepacked to install beside Debian's own packages."
	}
	if i := slices.IndexFunc(d.changes, func(c Change) bool { return c.Kind == Uncompilable }); i >= 0 {
		fields.Set("Mofedeb-Uncompilable", d.changes[i].Subject)
	}
	fields.Set("Description", description)
	return fields
}

func (d *draft) noteFieldChanges(ours control.Paragraph) {
	for _, name := range d.vendor.control.Names() {
		if old := d.vendor.control.Get(name); old != ours.Get(name) && name != "Installed-Size" && name != "Description" {
			d.note(ChangedField, name, "was: %s", strings.Join(strings.Fields(old), " "))
		}
	}
}
