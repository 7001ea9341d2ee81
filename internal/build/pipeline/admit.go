package pipeline

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/debian/lintian"
	"mofedeb/repack"
)

// forArchive is true of the layout that Debian's own archive can take.
func (b *build) forArchive() bool { return fspath.Within(path.Clean(b.Repack.Prefix), "/usr/lib") }

// planAndWrite writes the packages that the licences and the layout admit.
// present is true if the repository holds these very packages.
func (b *build) planAndWrite(ctx context.Context) (plan *repack.Plan, written []repack.Written, present bool, err error) {
	// The memo is keyed by the options as they were given.
	defer func(given repack.Options) {
		b.Repack.LeaveOut, b.Repack.Compression = given.LeaveOut, given.Compression
	}(b.Repack)
	leaveOut := b.restricted()
	maps.Copy(leaveOut, b.Repack.LeaveOut)
	b.Repack.LeaveOut = leaveOut
	if b.forArchive() {
		b.prepareForArchive()
	}
	passed := map[string]bool{} // by SHA-256
	for {
		if plan, present, err = b.plan(ctx); err != nil {
			return nil, nil, false, err
		}
		refused := b.misplaced(plan)
		if len(refused) == 0 {
			b.Progress.Step("Writing %d packages", len(plan.Packages))
			if written, err = b.inventory.Write(ctx, plan.Packages, b.workDir, b.Progress.Advance); err != nil {
				return nil, nil, false, err
			}
			if refused, err = b.rejected(ctx, plan, written, passed); err != nil || len(refused) == 0 {
				return plan, written, present, err
			}
		}
		maps.Copy(leaveOut, refused)
	}
}

// restricted gives the reason for each vendor package that RedistributableOnly leaves out.
func (b *build) restricted() map[string]string {
	reasons := map[string]string{}
	for _, vendor := range b.bundle.Debs {
		if licence := b.book.For(vendor.Name, "", "").Licence(); b.RedistributableOnly && !licence.Redistributable {
			reasons[vendor.Name] = fmt.Sprintf("it is not known to be redistributable (licence: %s; %s)", licence.Name, licence.Source)
		}
	}
	return reasons
}

func (b *build) prepareForArchive() {
	if b.Repack.Compression == string(codec.Zstd) {
		b.Progress.Warn("Debian's archive refuses zstd; leave out --compression to get xz")
	} else if b.Repack.Compression == "" {
		b.Repack.Compression = string(codec.XZ)
	}
	if !lintian.Available() {
		b.Progress.Warn("lintian is not installed, so only the packages' paths are checked against the rules of Debian's archive")
	}
}

// misplaced finds the packages whose files have to stay where the archive takes none.
func (b *build) misplaced(plan *repack.Plan) map[string]string {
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
func (b *build) rejected(ctx context.Context, plan *repack.Plan, written []repack.Written, passed map[string]bool) (map[string]string, error) {
	if !b.forArchive() || !lintian.Available() {
		return nil, nil
	}
	var debs []string
	for i, p := range plan.Packages {
		if p.Licence.Redistributable && !passed[written[i].SHA256] {
			debs = append(debs, written[i].Path)
		}
	}
	b.Progress.Step("Checking %d packages with lintian", len(debs))
	rejects, err := lintian.Rejects(ctx, debs)
	if err != nil {
		return nil, err
	}
	reasons := map[string]string{}
	for i, p := range plan.Packages {
		// Of zstd the user has been warned.
		tags := slices.DeleteFunc(rejects[p.Name], func(tag string) bool { return tag == "malformed-deb-archive" && p.Compression == string(codec.Zstd) })
		switch reason := "Debian's archive would reject it (lintian: " + strings.Join(tags, ", ") + ")"; {
		case len(tags) == 0:
			passed[written[i].SHA256] = true
		case p.Vendor == nil:
			return nil, fmt.Errorf("cannot publish %s: %s; `lintian-explain-tags %s` says more", p.Name, reason, tags[0])
		default:
			reasons[p.Vendor.Name] = reason
		}
	}
	return reasons, nil
}
