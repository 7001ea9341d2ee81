package succession

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/jobs/prebuilt"
)

// A bound is a published version that ours must sort above (side -1) or below (side 1).
type bound struct {
	version string
	side    int
	build   aptrepo.Build
}

func (b bound) admits(version string) bool {
	return control.CompareVersions(b.version, version)*b.side > 0
}

// bounds returns the tightest of each kind, those that matter most first. They can contradict each other:
// revisions start anew in each suite, and the first mofedeb let versions go down.
func (h history) bounds(name string) (all []bound) {
	for _, sameSuite := range []bool{true, false} {
		for _, side := range []int{-1, 1} {
			var tightest bound
			for _, n := range h {
				if version := n.versions[name]; version != "" && n.sameSuite == sameSuite && n.side == side && (tightest.version == "" || tightest.admits(version)) {
					tightest = bound{version, side, n.Build}
				}
			}
			if tightest.version != "" {
				all = append(all, tightest)
			}
		}
	}
	return all
}

var (
	ourSuffix = regexp.MustCompile(`\+mofedeb[0-9.]+(~[^~]*)$`)
	reallyEnd = regexp.MustCompile(`[+~]really.*`)
)

// orderedVersion turns a planned version, VENDOR+mofedeb1~SUITE, into the one to publish. Where the vendor's
// would sort out of order, a neighbour's goes first, in Debian's manner: 3.10+really3.1+mofedeb2~deb12.
func orderedVersion(planned, revision string, bounds []bound) string {
	vendor := ourSuffix.ReplaceAllString(planned, "")
	suffix := ourSuffix.ReplaceAllString(planned[len(vendor):], "+mofedeb"+revision+"$1")
	really := "really" + strings.NewReplacer(":", ".", "-", ".").Replace(vendor)
	candidates := []string{vendor}
	var lastResorts []string // between two builds with one vendor version, only the revision has room
	for _, b := range bounds {
		base, sign := ourSuffix.ReplaceAllString(b.version, ""), "+"
		if b.side > 0 {
			sign = "~"
		}
		if strings.HasSuffix(base, really) {
			candidates = append(candidates, base) // or it would grow with each build
		}
		candidates = append(candidates, reallyEnd.ReplaceAllString(base, "")+sign+really, base+sign+really)
		lastResorts = append(lastResorts, base)
	}
	faults := func(base string) (weight int) {
		for _, b := range bounds {
			if weight *= 2; !b.admits(base+suffix) || control.CheckVersion(base+suffix+"-1") != nil {
				weight++
			}
		}
		return weight
	}
	return slices.MinFunc(append(candidates, lastResorts...), func(a, b string) int { return faults(a) - faults(b) }) + suffix
}

// NextBuild gives build its revision, and reports whether the repository holds it. One that it holds
// is made again if a package of an older build outranks its own, and a new revision would mend that.
func NextBuild(repository *aptrepo.Repository, build aptrepo.Build) (_ aptrepo.Build, present bool, err error) {
	if build.Revision, present, err = repository.NextRevision(build); err != nil || !present {
		return build, false, err
	}
	others, err := readHistory(repository, build)
	if err != nil {
		return build, false, err
	}
	again := build
	again.Fingerprint += " again"
	if again.Revision, _, err = repository.NextRevision(again); err != nil {
		return build, false, err
	}
	versions, err := repository.Versions(build)
	for name, version := range versions {
		bounds := others.bounds(name)
		if isPlanned(name, version) && slices.ContainsFunc(bounds, func(b bound) bool {
			return b.side < 0 && b.build != build && !b.admits(version) && b.admits(orderedVersion(version, again.Revision, bounds))
		}) {
			build.Revision = again.Revision
			return build, false, nil
		}
	}
	return build, true, err
}

// orderVersions gives each package its version, and has the relations between them follow.
func (f *fitter) orderVersions() (warnings []string, err error) {
	planned := map[string]string{}
	outranked := map[string][]string{}
	for _, p := range f.sorted() {
		bounds := f.history.bounds(p.Name)
		planned[p.Name] = p.Version
		if err := p.setVersion(orderedVersion(p.Version, f.build.Revision, bounds), f.build.Revision); err != nil {
			return nil, fmt.Errorf("%s: %w", p.Name, err)
		}
		for _, b := range bounds {
			if b.side > 0 && !b.admits(p.Version) {
				outranked[b.build.String()] = append(outranked[b.build.String()], p.Name)
			}
		}
	}
	for _, p := range f.packages {
		for _, field := range []string{"Pre-Depends", "Depends", "Recommends", "Suggests", "Conflicts", "Breaks", "Replaces"} {
			all := relations(p.fields, field)
			for _, choices := range all {
				for i, choice := range choices {
					if target := f.packages[choice.Name]; target != nil {
						choices[i] = follow(choice, planned[choice.Name], target.Version)
					}
				}
			}
			p.fields.Set(field, all.String())
		}
	}
	for _, build := range slices.Sorted(maps.Keys(outranked)) {
		warnings = append(warnings, fmt.Sprintf("%s has lower versions of %s, so nodes cannot upgrade to it; build that release again", build, strings.Join(outranked[build], ", ")))
	}
	return warnings, nil
}

// follow returns a relation that judges the version final as the given one judged planned.
func follow(relation control.Relation, planned, final string) control.Relation {
	allowed := relation.Allows(planned)
	switch {
	case relation.Version == planned:
		relation.Version = final
	case relation.Allows(final) == allowed:
	case relation.Operator == "=":
		relation.Version = final
	case allowed:
		relation.Operator, relation.Version = relation.Operator[:1]+"=", final
	default:
		relation.Operator, relation.Version = strings.Repeat(relation.Operator[:1], 2), final
	}
	return relation
}

// setVersion rewrites the places that state a package's own version: two fields and the changelog.
func (p *successor) setVersion(version, revision string) error {
	restate := strings.NewReplacer("("+p.Version, "("+version).Replace
	p.Version, p.Files = version, slices.Clone(p.Files)
	p.fields.Set("Version", version)
	if source := p.fields.Get("Source"); strings.HasPrefix(source, p.Name+" (") && restate(source) != source {
		p.fields.Set("Source", restate(source))
	} else {
		// Packages that were compiled together share a source, whose version is the release's.
		p.fields.Set("Source", strings.Replace(source, "+mofedeb1~", "+mofedeb"+revision+"~", 1))
	}
	for i, file := range p.Files {
		if file.From != "" || !strings.HasPrefix(file.Path, path.Join(docDir, p.Name, "changelog.")) {
			continue
		}
		reader, err := gzip.NewReader(bytes.NewReader(file.Content))
		if err != nil {
			return err
		}
		changelog, err := io.ReadAll(reader)
		if err != nil {
			return err
		}
		p.Files[i].Content = debiandoc.Compress([]byte(restate(string(changelog))))
		if p.Vendor == nil {
			p.Files[i].Path = debiandoc.Package{Name: p.Name, Version: version}.Files()[0].Path // a hyphen decides its name
		}
	}
	return nil
}

// isPlanned is false for what joins a build from outside its plan: the tool and prebuilt modules.
func isPlanned(name, version string) bool {
	return ourSuffix.MatchString(version) && !prebuilt.Makes(name)
}
