package succession

import (
	"maps"
	"slices"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/jobs/manifest"
	"mofedeb/repack"
)

// history holds the builds for one architecture, by suite and then newest first. Those that were
// rolled back or pruned count too, and those for other suites: a node may still run any of them.
type history []neighbour

// neighbour is a published build, as seen from the one that is being made.
type neighbour struct {
	aptrepo.Release
	sameSuite bool
	// side is -1 if its packages must sort below ours, 1 if above, and 0 if no node upgrades between the two.
	side     int
	versions map[string]string
	packages []*predecessor // by name; only after withContents
}

// predecessor is a published package.
type predecessor struct {
	name, version string
	// record is empty for a package that was not planned, such as prebuilt modules.
	record    manifest.Package
	relations repack.Relations
	files     []string // all but directories; nil once it is pruned
	deb       string   // empty once it is pruned
}

func (p *predecessor) vendorName() string {
	if p.record.Vendor == nil {
		return ""
	}
	return p.record.Vendor.Name
}

func readHistory(repository *aptrepo.Repository, build aptrepo.Build) (history, error) {
	var all history
	for _, release := range repository.Releases() {
		if release.Architecture != build.Architecture {
			continue
		}
		versions, err := repository.Versions(release.Build)
		if err != nil {
			return nil, err
		}
		all = append(all, neighbour{Release: release, sameSuite: release.Suite == build.Suite, side: sideOf(release.Build, build), versions: versions})
	}
	return all, nil
}

// sideOf takes build for the latest of its release. Nodes go to later Debian releases only.
func sideOf(other, build aptrepo.Build) int {
	release, suite := control.CompareVersions(other.Version, build.Version), control.CompareSuites(other.Suite, build.Suite)
	switch {
	case release <= 0 && suite <= 0:
		return -1
	case release >= 0 && suite >= 0:
		return 1
	}
	return 0
}

// before returns the history as it was when build was published, so that fitting it again gives the same packages.
func (h history) before(build aptrepo.Build) history {
	i := slices.IndexFunc(h, func(n neighbour) bool { return n.Build == build })
	if i < 0 {
		return h
	}
	return slices.DeleteFunc(slices.Clone(h), func(n neighbour) bool { return !n.Published.Before(h[i].Published) })
}

func (h history) withContents(repository *aptrepo.Repository) (history, error) {
	h = slices.Clone(h)
	for i, n := range h {
		packages, err := n.readPackages(repository)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(packages)) {
			h[i].packages = append(h[i].packages, packages[name])
		}
	}
	return h, nil
}

func (n neighbour) readPackages(repository *aptrepo.Repository) (map[string]*predecessor, error) {
	data, err := repository.Manifest(n.Build)
	if err != nil {
		return nil, err
	}
	packages := map[string]*predecessor{}
	for name, version := range n.versions {
		packages[name] = &predecessor{name: name, version: version}
	}
	// Its hash was right, so one that does not parse is another program's: aptrepo stores any bytes.
	record, _ := manifest.Parse(data)
	for _, planned := range record.Packages {
		if p := packages[planned.Name]; p != nil {
			p.record = planned
			p.relations, _ = repack.ReadRelations(planned.Control) // they were parsed before they were published
		}
	}
	if n.State == aptrepo.Pruned {
		return packages, nil
	}
	pooled, err := repository.Packages(n.Build)
	for _, file := range pooled {
		if p := packages[file.Name()]; p != nil && p.version == file.Control.Get("Version") {
			p.files, p.deb = file.Files, file.Path
		}
	}
	return packages, err
}
