package repack

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"mofedeb/internal/buildinfo"
	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/debian/fspath"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

// NewPlan decides what becomes of each package, by the rules in docs/architecture.md. It reads no payload.
// Each stage finishes for all packages before the next one starts.
func NewPlan(ctx context.Context, inventory *Inventory, book *recipes.Book, suite *resolver.Suite, options Options) (*Plan, error) {
	options = options.withDefaults(inventory, suite)
	if err := options.check(suite); err != nil {
		return nil, err
	}
	suite = suite.Replacing(mapped(inventory.packages, func(vendor *vendorPackage) string { return vendor.name }))
	dirs := prefixDirs{prefix: options.Prefix, triplet: fspath.Triplet(suite.Architecture())}
	recipesFor := func(vendorName string) recipes.Set { return book.For(vendorName, dirs.prefix, dirs.triplet) }

	// Names.
	names := namer{suite: suite, recipesFor: recipesFor}
	drafts, err := names.newDrafts(inventory.packages, options.Release, options.LeaveOut)
	if err != nil {
		return nil, err
	}
	sources := names.settleVersions(drafts, options)
	kernel := kernelDriver{drafts: drafts, suite: suite}
	kernel.sortOutRebuilt()

	// Paths.
	allowed := closedList{drafts: drafts, suite: suite, prefix: dirs.prefix}
	moves := placer{drafts: drafts, suite: suite, dirs: dirs, allowed: allowed}.placeFiles()

	// Binding. Libraries come first, because scripts find their modules along the dependencies that this adds.
	libraries := indexLibraries(drafts.kept(), moves)
	libraryBinder{suite: suite, prefix: dirs.prefix, moves: moves, index: libraries}.bindAll(drafts)
	contents := contentRewriter{drafts: drafts, suite: suite, dirs: dirs, allowed: allowed, moves: moves, libraries: libraries, release: options.Release}
	if err := contents.rewriteAll(); err != nil {
		return nil, err
	}
	moves.keepOldPaths(drafts.kept())

	// Scripts, then the kernel driver, which enables units in the presets that planScripts makes.
	for _, d := range drafts.kept() {
		planScripts(d, suite, allowed)
		wantInterpreters(d, suite)
	}
	if err := kernel.plan(); err != nil {
		return nil, err
	}

	// Generated packages.
	optIn := environment{drafts: drafts, suite: suite, prefix: dirs.prefix, moves: moves}
	env := optIn.declare()
	if len(options.Sources) > 0 {
		if err := names.addMetapackages(drafts, book.Selections()); err != nil {
			return nil, err
		}
	}
	splitScripts(drafts, suite)

	// The closed list and the relations come late, because any stage above can add a file or a dependency.
	allowed.confine()
	final := finisher{
		suite: suite, prefix: dirs.prefix, release: options.Release,
		maintainer: options.Maintainer, compression: options.Compression, time: options.Time, sources: sources,
	}
	relations := relationRewriter{drafts: drafts, suite: suite, excluded: options.Excluded, recipesFor: recipesFor}
	if err := relations.resolve(ctx, final.outline); err != nil {
		return nil, err
	}

	// These stages name only packages that are published, which is now settled.
	selectSplitScripts(drafts.kept())
	optIn.fill(env)
	allowed.confineFiles(env)
	return final.finish(drafts.all)
}

var prefixShape = regexp.MustCompile(`^/(opt|srv|usr/lib|usr/local)(/[A-Za-z0-9][A-Za-z0-9._-]*)+$`)

func (o Options) withDefaults(inventory *Inventory, suite *resolver.Suite) Options {
	o.Prefix = strings.TrimSuffix(cmp.Or(o.Prefix, DefaultPrefix), "/")
	o.Release = cmp.Or(o.Release, "0")
	o.Maintainer = cmp.Or(o.Maintainer, buildinfo.Maintainer)
	if number, err := strconv.Atoi(suite.Number()); err == nil && number < 12 {
		o.Compression = cmp.Or(o.Compression, string(codec.XZ))
	}
	o.Compression = cmp.Or(o.Compression, string(codec.Zstd))
	if o.Time.IsZero() {
		// Not the clock, so that the same input gives the same packages.
		o.Time = time.Unix(0, 0)
		for _, vendor := range inventory.packages {
			if vendor.newest.After(o.Time) {
				o.Time = vendor.newest
			}
		}
		// A compile dates its files by the vendor's changelog, which may be years behind.
		for _, tarball := range o.Tarballs {
			if tarball.Newest.After(o.Time) {
				o.Time = tarball.Newest
			}
		}
	}
	o.Time = o.Time.UTC().Truncate(time.Second)
	return o
}

func (o Options) check(suite *resolver.Suite) error {
	switch standing, _ := suite.Standing(resolver.Writer{}, resolver.File{Path: o.Prefix}); {
	case fspath.Triplet(suite.Architecture()) == "":
		return fmt.Errorf("the architecture %s is not supported", suite.Architecture())
	case !prefixShape.MatchString(o.Prefix) || suite.IsDirectory(o.Prefix) || standing == resolver.Overrides:
		return fmt.Errorf("%q cannot be the prefix; name a directory of its own below /opt or /usr/lib, such as /usr/lib/mofed", o.Prefix)
	case o.Compression != string(codec.Zstd) && o.Compression != string(codec.XZ):
		return fmt.Errorf("unknown compression %q; use zstd or xz", o.Compression)
	}
	return cmp.Or(debiandoc.CheckMaintainer(o.Maintainer), control.CheckVersion(o.Release))
}
