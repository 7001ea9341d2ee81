package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/fspath"
	"mofedeb/repack"
)

// forArchive is true of the layout that Debian's own archive can take.
func (b Options) forArchive() bool { return repack.ForArchive(b.Repack.Prefix) }

// A screening says which packages Debian's archive would take. It is empty for any other layout.
type screening struct {
	refused  map[string]string // the reason, by vendor name
	accepted map[string]repack.Package
}

// screen writes a draft of each package and asks lintian about it, so that the plan can leave out the rejects.
func (b scanned) screen(ctx context.Context) (screening, error) {
	if !b.forArchive() {
		return screening{}, nil
	}
	draft, err := b.plan(ctx, nil)
	if err != nil {
		return screening{}, err
	}
	s := screening{refused: misplaced(draft), accepted: map[string]repack.Package{}}
	candidates := slices.DeleteFunc(draft.Packages, func(p repack.Package) bool {
		return !p.Licence.Redistributable || p.Vendor != nil && s.refused[p.Vendor.Name] != ""
	})
	dir, err := os.MkdirTemp(b.workDir, "screen-")
	if err != nil {
		return s, err
	}
	defer os.RemoveAll(dir)
	debs, err := b.inventory.Write(ctx, candidates, dir, nil)
	if err != nil {
		return s, err
	}
	reasons, err := b.rejected(ctx, debs)
	for _, p := range candidates {
		if reasons[p.Name] == "" {
			s.accepted[p.Name] = p
		} else if p.Vendor != nil {
			s.refused[p.Vendor.Name] = reasons[p.Name]
		}
	}
	return s, err
}

// passed names the packages of a plan that lintian has accepted as they are.
func (s screening) passed(plan *repack.Plan) map[string]bool {
	names := map[string]bool{}
	for _, p := range plan.Packages {
		names[p.Name] = reflect.DeepEqual(p, s.accepted[p.Name])
	}
	return names
}

// admit asks lintian about the packages that changed because others were left out, and fails on a reject.
func (b written) admit(ctx context.Context, passed map[string]bool) error {
	if !b.forArchive() {
		return nil
	}
	reasons, err := b.rejected(ctx, slices.DeleteFunc(slices.Clone(b.packages), func(w repack.Written) bool {
		return passed[w.Plan.Name] || !w.Plan.Licence.Redistributable
	}))
	for _, name := range slices.Sorted(maps.Keys(reasons)) {
		err = errors.Join(err, fmt.Errorf("cannot publish %s: %s; `lintian-explain-tags` says more", name, reasons[name]))
	}
	return err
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

// checkArchive refuses the archive's layout on a machine that cannot check it.
func (b Options) checkArchive() error {
	if !b.forArchive() {
		return nil
	}
	if _, err := exec.LookPath("lintian"); err != nil {
		return errors.New("a --prefix below /usr/lib is the layout for Debian's archive, which only lintian can check: apt-get install lintian")
	}
	if b.Repack.Compression == string(codec.Zstd) {
		b.Progress.Warn("Debian's archive refuses zstd; leave out --compression to get xz")
	}
	return nil
}

// misplaced finds the packages whose files have to stay where the archive takes none.
func misplaced(plan *repack.Plan) map[string]string {
	reasons := map[string]string{}
	for _, p := range plan.Packages {
		for _, dir := range []string{"/opt", "/usr/local", "/usr/mpi"} {
			if p.Vendor != nil && slices.ContainsFunc(p.Files, func(f repack.FilePlan) bool { return fspath.Within(f.Path, dir) }) {
				reasons[p.Vendor.Name] = "its files have to stay in " + dir + ", which Debian's archive does not allow"
			}
		}
	}
	return reasons
}

// rejected returns, by our name, why Debian's archive would reject some of the debs.
func (b job) rejected(ctx context.Context, debs []repack.Written) (map[string]string, error) {
	if len(debs) == 0 {
		return nil, nil
	}
	b.Progress.Step("Checking %d packages with lintian", len(debs))
	var paths []string
	for _, w := range debs {
		paths = append(paths, w.Path)
	}
	rejects, err := lintianRejects(ctx, paths)
	reasons := map[string]string{}
	for _, w := range debs {
		// The user has been warned of zstd.
		tags := slices.DeleteFunc(rejects[w.Plan.Name], func(tag string) bool {
			return tag == "malformed-deb-archive" && w.Plan.Compression == string(codec.Zstd)
		})
		if len(tags) > 0 {
			reasons[w.Plan.Name] = "Debian's archive would reject it (lintian: " + strings.Join(tags, ", ") + ")"
		}
	}
	return reasons, err
}
