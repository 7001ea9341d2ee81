package aptrepo

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"mofedeb/aptrepo/internal/repostore"
)

// Build identifies one build of an upstream release.
type Build struct {
	Suite        string `json:"suite"`
	Architecture string `json:"architecture"`
	// Version is upstream's, such as 24.04-0.6.6.0. Releases are ordered by it, as Debian orders versions.
	Version string `json:"version"`
	// Series, such as 24.04, names the distribution <suite>-<series>.
	Series string `json:"series"`
	// Revision is the N of +mofedeb<N> in the packages' versions. It comes from NextRevision.
	Revision string `json:"revision"`
	// Fingerprint is any string that differs when the build's input does.
	Fingerprint string `json:"fingerprint"`
}

// State says what has become of a release.
type State string

// The states of a release.
const (
	// Offered releases can be installed.
	Offered State = "offered"
	// Superseded releases were replaced by newer ones, or by a later build. Their files stay until Prune.
	Superseded State = "superseded"
	// Withdrawn releases were rolled back. Their files stay until Prune.
	Withdrawn State = "withdrawn"
	// Pruned releases have only their manifests and records left.
	Pruned State = "pruned"
)

// Release is a build that was published.
type Release struct {
	Build
	State     State     `json:"state"`
	Published time.Time `json:"published"`
	// Distributions are the directories of dists/ that offer it.
	Distributions []string `json:"distributions"`
}

// String returns a name such as "24.04-0.6.6.0+mofedeb1 (bookworm, amd64)".
func (b Build) String() string {
	return fmt.Sprintf("%s+mofedeb%s (%s, %s)", b.Version, b.Revision, b.Suite, b.Architecture)
}

func buildOf(e repostore.Entry) Build {
	return Build{Suite: e.Suite, Architecture: e.Architecture, Version: e.Version, Series: e.Series, Revision: e.Revision, Fingerprint: e.Fingerprint}
}

func (b Build) entry() repostore.Entry {
	return repostore.Entry{Suite: b.Suite, Architecture: b.Architecture, Version: b.Version, Series: b.Series, Revision: b.Revision, Fingerprint: b.Fingerprint}
}

// Releases returns every release ever published, in whatever state: by suite and architecture, then newest first.
func (r *Repository) Releases() []Release { return releases(r.catalog) }

func releases(catalog *repostore.Catalog) []Release {
	offeredBy := map[repostore.Entry][]string{}
	for _, dist := range distributions(catalog) {
		for _, entry := range dist.offered {
			offeredBy[entry] = append(offeredBy[entry], dist.name)
		}
	}
	list := []Release{}
	for _, entry := range newestFirst(catalog.Releases) {
		release := Release{Build: buildOf(entry), State: Superseded, Published: entry.Published, Distributions: append([]string{}, offeredBy[entry]...)}
		switch {
		case entry.Pruned:
			release.State = Pruned
		case entry.Withdrawn:
			release.State = Withdrawn
		case len(release.Distributions) > 0:
			release.State = Offered
		}
		list = append(list, release)
	}
	return list
}

// Manifest returns the manifest that was published with a build.
func (r *Repository) Manifest(build Build) ([]byte, error) {
	record, err := r.record(build)
	if err != nil {
		return nil, err
	}
	return r.read(record.Manifest)
}

// Listed is a package as a listing shows it.
type Listed struct {
	Name            string `json:"name"`
	Version         string `json:"version"`
	Licence         string `json:"licence"`
	Redistributable bool   `json:"redistributable"`
}

// List is Packages in brief.
func (r *Repository) List(build Build) (list []Listed, err error) {
	record, err := r.unprunedRecord(build)
	if err != nil {
		return nil, err
	}
	for _, p := range record.Packages {
		list = append(list, Listed{p.Name, p.Version, cmp.Or(p.Licence, "unknown"), p.Redistributable})
	}
	return list, nil
}

func (r *Repository) unprunedRecord(build Build) (*repostore.Record, error) {
	if i, err := r.find(build); err == nil && r.catalog.Releases[i].Pruned {
		return nil, fmt.Errorf("the packages of %s were pruned; build it again", build)
	}
	return r.record(build)
}

// Packages returns the packages of a build that is not pruned, by name.
func (r *Repository) Packages(build Build) ([]Package, error) {
	record, err := r.unprunedRecord(build)
	if err != nil {
		return nil, err
	}
	lists, err := r.read.FileLists(record)
	if err != nil {
		return nil, err
	}
	var packages []Package
	for _, p := range record.Packages {
		packages = append(packages, r.exported(p, lists.Paths[p.File.SHA256]))
	}
	return packages, nil
}

func (r *Repository) exported(p repostore.Package, files []string) Package {
	return Package{
		Path: filepath.Join(r.dir, p.File.Path), Control: p.Control, Size: p.File.Size, SHA256: p.File.SHA256,
		Files: files, Licence: p.Licence, Redistributable: p.Redistributable, VendorScripts: p.VendorScripts,
	}
}

// find returns build's place in the catalog. Suite and revision are enough to tell builds apart.
func (r *Repository) find(build Build) (int, error) {
	i := slices.IndexFunc(r.catalog.Releases, func(e repostore.Entry) bool {
		return e.Suite == build.Suite && e.Revision == build.Revision && e.Architecture == build.Architecture && e.Version == build.Version
	})
	if i < 0 {
		return 0, fmt.Errorf("%s has no release %s", r.dir, build)
	}
	return i, nil
}

func (r *Repository) record(build Build) (*repostore.Record, error) {
	i, err := r.find(build)
	if err != nil {
		return nil, err
	}
	return r.read.Record(r.catalog.Releases[i])
}

func newestFirst(entries []repostore.Entry) []repostore.Entry {
	return slices.SortedFunc(slices.Values(entries), func(a, b repostore.Entry) int {
		return cmp.Or(cmp.Compare(a.Suite, b.Suite), cmp.Compare(a.Architecture, b.Architecture),
			slices.Compare(parseRevision(b.Revision), parseRevision(a.Revision)))
	})
}

// distribution is one directory of dists/.
type distribution struct {
	name, suite   string
	architectures []string
	offered       []repostore.Entry
}

// distributions decides what is offered where, in the order that suites first appeared. A distribution
// that has lost all its releases stays, so that its nodes can still run apt update.
func distributions(catalog *repostore.Catalog) []distribution {
	var dists []distribution
	ordered := newestFirst(catalog.Releases)
	for _, first := range catalog.Releases {
		for _, series := range []string{"", first.Series} {
			dist := distribution{name: first.Suite, suite: first.Suite}
			if series != "" {
				dist.name += "-" + series
			}
			if slices.ContainsFunc(dists, func(d distribution) bool { return d.name == dist.name }) {
				continue
			}
			versions := map[string][]string{}
			for _, entry := range ordered {
				if entry.Suite != dist.suite || series != "" && entry.Series != series {
					continue
				}
				dist.architectures = slices.Compact(append(dist.architectures, entry.Architecture))
				taken := versions[entry.Architecture]
				if !entry.Withdrawn && !entry.Pruned && len(taken) < catalog.Settings.Keep && !slices.Contains(taken, entry.Version) {
					versions[entry.Architecture] = append(taken, entry.Version)
					dist.offered = append(dist.offered, entry)
				}
			}
			dists = append(dists, dist)
		}
	}
	return dists
}
