package bundle

import (
	"cmp"
	"path"
	"runtime"
	"slices"
	"strings"

	"mofedeb/internal/bundle/upstream"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/disk"
	"mofedeb/internal/plaintext"
)

// choose checks that the bundle is for the target, names the release, and picks one file for each package that is not excluded.
func (r *reader) choose(all []Deb, e evidence) error {
	if err := r.checkDistribution(); err != nil {
		return err
	}
	if err := r.chooseArchitecture(all, e.architecture); err != nil {
		return err
	}
	all = slices.Clone(all)
	slices.SortStableFunc(all, func(a, b Deb) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), control.CompareVersions(b.Version, a.Version))
	})
	r.Version, r.Series = releaseVersion(all, e) // before exclusions, which must not make another release of it

	for _, d := range all {
		switch last := len(r.Debs) - 1; {
		case r.excludes(d.Name):
		case d.Architecture != "all" && d.Architecture != r.Architecture:
			r.warn("%s is for %s, and is left out", d.Name, d.Architecture)
		case last < 0 || r.Debs[last].Name != d.Name:
			r.Debs = append(r.Debs, d)
		case control.CompareVersions(r.Debs[last].Version, d.Version) != 0:
			r.warn("%s comes in two versions; using %s and leaving out %s", d.Name, r.Debs[last].Version, d.Version)
		case !sameBytes(r.Debs[last], d):
			return r.refuse("holds two different files for "+d.Name+" "+d.Version+" ("+path.Base(r.Debs[last].Path)+" and "+path.Base(d.Path)+")", "remove one")
		}
	}
	for _, pattern := range r.opts.Exclude {
		if !plaintext.MatchAny([]string{pattern}, r.Excluded...) {
			r.warn("--exclude %s matches no package", pattern)
		}
	}
	if len(r.Debs) == 0 {
		return r.refuse("has no packages left after --exclude", "exclude less")
	}
	return nil
}

func sameBytes(a, b Deb) bool {
	if a.SHA256 != "" {
		return a.SHA256 == b.SHA256
	}
	first, err := disk.SHA256(a.Path)
	second, _ := disk.SHA256(b.Path)
	return err == nil && first == second
}

// excludes reports whether the user excluded a package, and records it if so.
func (r *reader) excludes(name string) bool {
	excluded := plaintext.MatchAny(r.opts.Exclude, name)
	if at, recorded := slices.BinarySearch(r.Excluded, name); excluded && !recorded {
		r.Excluded = slices.Insert(r.Excluded, at, name)
	}
	return excluded
}

func (r *reader) checkDistribution() error {
	if r.Distribution == "" || r.opts.Suite == "" || upstream.SuiteOf(r.Distribution) == r.opts.Suite {
		return nil
	}
	if r.opts.AllowForeign {
		r.warn("the bundle was made for %s, not for %s", r.Distribution, r.opts.Suite)
		return nil
	}
	return r.refuse("was made for "+r.Distribution+", not for Debian "+r.opts.Suite,
		"download the one for "+upstream.DebianName(r.opts.Suite)+", or pass --allow-foreign")
}

func (r *reader) chooseArchitecture(debs []Deb, declared string) error {
	var present []string
	for _, d := range debs {
		if d.Architecture != "all" && !slices.Contains(present, d.Architecture) {
			present = append(present, d.Architecture)
		}
	}
	if declared != "" && (len(present) == 0 || slices.Contains(present, declared)) {
		present = []string{declared}
	}
	slices.Sort(present)
	switch wanted := r.opts.Architecture; {
	case len(present) == 0, slices.Contains(present, wanted):
		r.Architecture = r.wantedArchitecture()
	case wanted != "":
		return r.refuse("is for the "+strings.Join(present, " and ")+" architecture, not "+wanted, "download the one for "+wanted+", or change --arch")
	case len(present) > 1:
		return r.refuse("mixes the "+strings.Join(present, " and ")+" architectures", "choose one with --arch")
	default:
		r.Architecture = present[0]
	}
	if r.Architecture != "amd64" && r.Architecture != "arm64" {
		return r.refuse("is for the "+r.Architecture+" architecture, which is not supported", "download the one for x86_64 or aarch64")
	}
	return nil
}

func (r *reader) wantedArchitecture() string {
	return cmp.Or(r.opts.Architecture, runtime.GOARCH) // Go and Debian agree on amd64 and arm64
}
