package repack

import (
	"cmp"
	"fmt"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

// namer gives each vendor package our name, our version and its kind (rule 1).
type namer struct {
	suite      *resolver.Suite
	recipesFor func(vendorName string) recipes.Set
}

// newDrafts starts a draft for each vendor package. leaveOut gives, by vendor name, reasons to withdraw packages.
func (n namer) newDrafts(vendors []*vendorPackage, release string, leaveOut map[string]string) (*draftSet, error) {
	drafts := &draftSet{byVendorName: map[string][]*draft{}, generatedVersion: firstVersion(release, n.suite)}
	for _, vendor := range vendors {
		d, err := n.newDraft(vendor)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; pass --exclude %[1]s", vendor.name, err)
		}
		if reason, found := leaveOut[vendor.name]; found {
			d.leaveOut(true, "%s", reason)
		}
		if d.architecture != "all" && d.architecture != n.suite.Architecture() {
			d.leaveOut(false, "it is built for %s, not %s", d.architecture, n.suite.Architecture())
		}
		drafts.add(d)
	}
	return drafts, nil
}

func (n namer) newDraft(vendor *vendorPackage) (*draft, error) {
	set := n.recipesFor(vendor.name)
	d := &draft{
		vendor: vendor, recipes: set, name: ourName(vendor.name, set), version: firstVersion(vendor.version, n.suite),
		kind: kindOf(vendor, set), licence: set.Licence(), architecture: vendor.control.Get("Architecture"),
		description: cmp.Or(vendor.control.Get("Description"), vendor.name),
		wanted:      map[string]control.Relations{}, verbatim: map[string]control.Relations{},
	}
	_, d.frozen = set.Last(func(r recipes.Recipe) bool { return r.Frozen })
	var err error
	if d.declared, err = ReadRelations(vendor.control); err != nil {
		return nil, err
	}
	if err := d.wantByRecipes(set); err != nil {
		return nil, err
	}
	if recipe, found := set.Last(func(r recipes.Recipe) bool { return r.LeaveOut || r.Debian != "" }); found {
		d.debianSubstitute = recipe.Debian
		d.leaveOut(true, "%s", recipe.Reason)
	}
	return d, nil
}

func ourName(vendorName string, set recipes.Set) string {
	strip, _ := set.Last(func(r recipes.Recipe) bool { return r.StripPrefix != "" })
	return "mofed-" + strings.TrimPrefix(vendorName, strip.StripPrefix)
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
		return recipes.User // it holds only documentation, so it is no metapackage
	}
	return kind
}
