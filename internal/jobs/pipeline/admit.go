package pipeline

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/fspath"
	"mofedeb/repack"
)

// forArchive is true of the layout that Debian's own archive can take.
func (b Options) forArchive() bool { return fspath.Within(path.Clean(b.Repack.Prefix), "/usr/lib") }

// withoutRejects plans and writes again without the packages that Debian's archive would reject,
// until there is none. It has to be a loop: leaving one out changes the others.
func (b written) withoutRejects(ctx context.Context) (written, error) {
	passed := map[string]bool{} // by SHA-256
	for {
		rejected, err := b.rejected(ctx, passed)
		if err != nil || len(rejected) == 0 {
			return b, err
		}
		again, err := b.scanned.plan(ctx, merged(b.refused, rejected))
		if err != nil {
			return b, err
		}
		if b, err = again.write(ctx); err != nil {
			return b, err
		}
	}
}

// restricted gives the reason for each vendor package that RedistributableOnly leaves out.
func (b input) restricted() map[string]string {
	reasons := map[string]string{}
	for _, vendor := range b.bundle.Debs {
		if licence := b.book.For(vendor.Name, "", "").Licence(); b.RedistributableOnly && !licence.Redistributable {
			reasons[vendor.Name] = fmt.Sprintf("it is not known to be redistributable (licence: %s; %s)", licence.Name, licence.Source)
		}
	}
	return reasons
}

func (b Options) warnOfArchive() {
	if b.Repack.Compression == string(codec.Zstd) {
		b.Progress.Warn("Debian's archive refuses zstd; leave out --compression to get xz")
	}
	if !hasLintian() {
		b.Progress.Warn("lintian is not installed, so only the packages' paths are checked against the rules of Debian's archive")
	}
}

// misplaced finds the packages whose files have to stay where the archive takes none.
func (b Options) misplaced(plan *repack.Plan) map[string]string {
	reasons := map[string]string{}
	for _, p := range plan.Packages {
		for _, dir := range []string{"/opt", "/usr/local", "/usr/mpi"} {
			if b.forArchive() && p.Vendor != nil && slices.ContainsFunc(p.Files, func(f repack.FilePlan) bool { return fspath.Within(f.Path, dir) }) {
				reasons[p.Vendor.Name] = "its files have to stay in " + dir + ", which Debian's archive does not allow"
			}
		}
	}
	return reasons
}

// rejected asks lintian about the redistributable packages that have not passed before.
func (b written) rejected(ctx context.Context, passed map[string]bool) (map[string]string, error) {
	if !b.forArchive() || !hasLintian() {
		return nil, nil
	}
	var debs []string
	for i, p := range b.plan.Packages {
		if p.Licence.Redistributable && !passed[b.packages[i].SHA256] {
			debs = append(debs, b.packages[i].Path)
		}
	}
	b.Progress.Step("Checking %d packages with lintian", len(debs))
	rejects, err := lintianRejects(ctx, debs)
	if err != nil {
		return nil, err
	}
	reasons := map[string]string{}
	for i, p := range b.plan.Packages {
		// Of zstd the user has been warned.
		tags := slices.DeleteFunc(rejects[p.Name], func(tag string) bool { return tag == "malformed-deb-archive" && p.Compression == string(codec.Zstd) })
		switch reason := "Debian's archive would reject it (lintian: " + strings.Join(tags, ", ") + ")"; {
		case len(tags) == 0:
			passed[b.packages[i].SHA256] = true
		case p.Vendor == nil:
			return nil, fmt.Errorf("cannot publish %s: %s; `lintian-explain-tags %s` says more", p.Name, reason, tags[0])
		default:
			reasons[p.Vendor.Name] = reason
		}
	}
	return reasons, nil
}
