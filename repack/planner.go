package repack

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"mofedeb/internal/buildinfo"
	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/debian/maintscript"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

// planner holds what the rules share while a plan is made.
type planner struct {
	Options
	suite      *resolver.Suite
	book       *recipes.Book
	triplet    string
	noContents bool // Debian's file lists are not known
	// drafts holds the vendor's packages by name, then the generated ones.
	drafts []*draft
	// byVendorName finds drafts by the vendor's real and virtual names.
	byVendorName map[string][]*draft
	layout       layout
	libraries    libraryIndex
}

// draft is a package while it is being planned.
type draft struct {
	vendor           *vendorPackage // nil for a generated package
	splitFrom        *vendorPackage // the owner of the script that a generated package ships
	recipes          recipes.Set
	name             string
	version          string
	kind             recipes.Kind
	licence          recipes.Licence
	frozen           bool
	debianSubstitute string // the package of Debian's that takes this one's place
	leftOut          *LeftOut

	architecture string
	description  string
	// declared holds the vendor's relation fields; wanted adds to them, under the vendor's, our or Debian's names.
	declared, wanted map[string]control.Relations
	// debianLibraries holds relations that mean Debian's packages, even where the vendor has one of the name.
	debianLibraries map[string]control.Relations
	// relations holds the fields as they will be published.
	relations   map[string]control.Relations
	lostMembers map[string]string // those that a metapackage went without, and why

	placed     []*placedFile
	added      []FilePlan
	scripts    maintscript.Set
	external   []string
	exceptions []string
	changes    []Change
}

// placedFile is a vendor's file on its way to its new place.
type placedFile struct {
	*vendorFile
	owner *draft
	plan  FilePlan
	// The libraries that an ELF file names.
	bundledLibraries []boundLibrary
	debianLibraries  []string
}

// NewPlan decides what becomes of each package. It reads no payload.
//
// Each step needs the ones before it to be done for every package:
//
//  1. placeFiles: a path or library that one package names may be another's.
//  2. bindLibraries: it adds the dependencies along which scripts find modules.
//  3. rewriteContents, then keepOldPaths, which makes the links that the rewriting asked for.
//  4. planScripts, then planKernel, which enables units in the presets made there.
//  5. planEnvironment, then splitScripts, which takes finished files from their packages.
//  6. confine: every step above can add a file.
//  7. resolveRelations: every step above can add a dependency or leave a package out.
//  8. selectSplitScripts and fillEnvironment: they name only packages that are published.
func NewPlan(ctx context.Context, inventory *Inventory, book *recipes.Book, suite *resolver.Suite, options Options) (*Plan, error) {
	p := &planner{
		Options: options, suite: suite, book: book, triplet: fspath.Triplet(suite.Architecture()),
		noContents: !suite.Coverage().Contents, byVendorName: map[string][]*draft{},
	}
	if err := p.completeOptions(inventory); err != nil {
		return nil, err
	}
	for _, vendor := range inventory.packages {
		if err := p.addVendorDraft(vendor, book.For(vendor.name, p.Prefix, p.triplet)); err != nil {
			return nil, fmt.Errorf("%s: %w; pass --exclude %s", vendor.name, err, vendor.name)
		}
	}
	p.sortOutRebuilt()
	p.placeFiles()
	p.bindLibraries()
	for _, d := range p.kept() {
		if err := p.rewriteContents(d); err != nil {
			return nil, fmt.Errorf("%s: %w", d.vendor.name, err)
		}
	}
	p.keepOldPaths()
	for _, d := range p.kept() {
		p.planScripts(d)
		p.wantInterpreters(d)
	}
	if err := p.planKernel(); err != nil {
		return nil, err
	}
	env := p.planEnvironment()
	p.planSelections()
	p.splitScripts()
	p.confine()
	if err := p.resolveRelations(ctx); err != nil {
		return nil, err
	}
	p.selectSplitScripts()
	p.fillEnvironment(env)
	return p.finish()
}

var (
	prefixShape   = regexp.MustCompile(`^/(opt|srv|usr/lib|usr/local)(/[A-Za-z0-9][A-Za-z0-9._-]*)+$`)
	revisionShape = regexp.MustCompile(`^[0-9]+(\.[0-9]+)*$`)
)

func (p *planner) completeOptions(inventory *Inventory) error {
	p.Prefix = strings.TrimSuffix(cmp.Or(p.Prefix, DefaultPrefix), "/")
	p.Revision, p.Release = cmp.Or(p.Revision, "1"), cmp.Or(p.Release, "0")
	p.Maintainer = cmp.Or(p.Maintainer, buildinfo.Maintainer)
	if number, err := strconv.Atoi(p.suite.Number()); err == nil && number < 12 {
		p.Compression = cmp.Or(p.Compression, string(codec.XZ))
	}
	p.Compression = cmp.Or(p.Compression, string(codec.Zstd))
	if p.Time.IsZero() {
		// Not the clock, so that the same input gives the same packages.
		p.Time = time.Unix(0, 0)
		for _, vendor := range inventory.packages {
			if vendor.newest.After(p.Time) {
				p.Time = vendor.newest
			}
		}
	}
	p.Time = p.Time.UTC().Truncate(time.Second)
	switch standing, _ := p.suite.Standing(resolver.Writer{}, resolver.File{Path: p.Prefix}); {
	case p.triplet == "":
		return fmt.Errorf("the architecture %s is not supported", p.suite.Architecture())
	case !prefixShape.MatchString(p.Prefix) || p.suite.IsDirectory(p.Prefix) || standing == resolver.Overrides:
		return fmt.Errorf("%q cannot be the prefix; name a directory of its own below /opt or /usr/lib, such as /usr/lib/mofed", p.Prefix)
	case !revisionShape.MatchString(p.Revision):
		return fmt.Errorf("%q is not a revision", p.Revision)
	case p.Compression != string(codec.Zstd) && p.Compression != string(codec.XZ):
		return fmt.Errorf("unknown compression %q; use zstd or xz", p.Compression)
	}
	return cmp.Or(debiandoc.CheckMaintainer(p.Maintainer), control.CheckVersion(p.Release))
}

// ourVersion appends our suffix. A dotted one would misorder 4.0 and 4.0.105.
func (p *planner) ourVersion(vendorVersion string) string {
	suite := p.suite.Name()
	if p.suite.Number() != "" {
		suite = "deb" + p.suite.Number()
	}
	return vendorVersion + "+mofedeb" + p.Revision + "~" + suite
}

func ourName(vendorName string, set recipes.Set) string {
	strip, _ := set.Last(func(r recipes.Recipe) bool { return r.StripPrefix != "" })
	return "mofed-" + strings.TrimPrefix(vendorName, strip.StripPrefix)
}

func (p *planner) addVendorDraft(vendor *vendorPackage, set recipes.Set) error {
	d := &draft{
		vendor: vendor, recipes: set, name: ourName(vendor.name, set), version: p.ourVersion(vendor.version),
		kind: kindOf(vendor, set), licence: set.Licence(), architecture: vendor.control.Get("Architecture"),
		description: cmp.Or(vendor.control.Get("Description"), vendor.name),
		declared:    map[string]control.Relations{}, wanted: map[string]control.Relations{}, debianLibraries: map[string]control.Relations{},
	}
	_, d.frozen = set.Last(func(r recipes.Recipe) bool { return r.Frozen })
	for _, field := range relationFields() {
		relations, err := control.ParseRelations(vendor.control.Get(field))
		if err != nil {
			return fmt.Errorf("%s: %w", field, err)
		}
		d.declared[field] = relations
	}
	for _, recipe := range set {
		if err := d.want("Depends", strings.Join(recipe.Depends, ", ")); err != nil {
			return fmt.Errorf("its recipe's %w", err)
		}
	}
	if recipe, found := set.Last(func(r recipes.Recipe) bool { return r.LeaveOut || r.Debian != "" }); found {
		d.debianSubstitute = recipe.Debian
		d.leaveOut(true, "%s", recipe.Reason)
	}
	if reason, found := p.LeaveOut[vendor.name]; found {
		d.leaveOut(true, "%s", reason)
	}
	if d.architecture != "all" && d.architecture != p.suite.Architecture() {
		d.leaveOut(false, "it is built for %s, not %s", d.architecture, p.suite.Architecture())
	}
	p.drafts = append(p.drafts, d)
	p.byVendorName[vendor.name] = slices.Insert(p.byVendorName[vendor.name], 0, d)
	for _, provided := range d.declared["Provides"] {
		p.byVendorName[provided[0].Name] = append(p.byVendorName[provided[0].Name], d)
	}
	return nil
}

// generate starts a package that the vendor does not have.
func (p *planner) generate(name string, kind recipes.Kind, description string) *draft {
	d := &draft{
		name: name, version: p.ourVersion(p.Release), kind: kind, architecture: "all", description: description,
		licence: recipes.Licence{Name: "Apache-2.0", Source: "generated by mofedeb", Redistributable: true},
		wanted:  map[string]control.Relations{},
	}
	p.drafts = append(p.drafts, d)
	return d
}

func declaredKind(set recipes.Set) recipes.Kind {
	recipe, _ := set.Last(func(r recipes.Recipe) bool { return r.Kind != "" })
	return recipe.Kind
}

func kindOf(vendor *vendorPackage, set recipes.Set) recipes.Kind {
	if kind := declaredKind(set); kind != "" {
		return kind
	}
	kind := recipes.Meta
	for _, file := range vendor.files {
		switch {
		case file.Kind == deb.Directory || recipes.MatchesFile(file.folded, docDir, "/usr/share/lintian"):
		case recipes.MatchesFile(file.folded, "/usr/src/*/dkms.conf", "/usr/lib/modules"):
			return recipes.Kernel
		default:
			kind = recipes.User
		}
	}
	if vendor.control.Get("Depends") == "" {
		return recipes.User // documentation, not a selection
	}
	return kind
}

// kept returns the drafts that are still to be published.
func (p *planner) kept() []*draft {
	return slices.DeleteFunc(slices.Clone(p.drafts), func(d *draft) bool { return d.leftOut != nil })
}

// leaveOut withdraws the package. The first reason stands.
func (d *draft) leaveOut(intended bool, format string, args ...any) {
	if d.leftOut != nil {
		return
	}
	d.leftOut = &LeftOut{Vendor: d.name, Version: d.version, Reason: fmt.Sprintf(format, args...), Licence: d.licence, Intended: intended}
	if d.vendor != nil {
		d.leftOut.Vendor, d.leftOut.Version = d.vendor.name, d.vendor.version
	}
}

// want adds relations to a field. Names may be the vendor's, ours or Debian's.
func (d *draft) want(field, relations string) error {
	parsed, err := control.ParseRelations(relations)
	d.wanted[field] = append(d.wanted[field], parsed...)
	return err
}

// wantName is want for one name.
func (d *draft) wantName(field, name string) {
	d.wanted[field] = append(d.wanted[field], control.Alternatives{{Name: name}})
}

func (d *draft) note(kind ChangeKind, subject, format string, args ...any) {
	d.changes = append(d.changes, Change{kind, subject, fmt.Sprintf(format, args...)})
}

func (d *draft) isMeta() bool { return d.kind == recipes.Meta || d.kind == recipes.UserMeta }

func isUserSpace(kind recipes.Kind) bool { return kind == recipes.User || kind == recipes.UserMeta }
