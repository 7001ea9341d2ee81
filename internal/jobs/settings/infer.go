package settings

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/buildinfo"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/jobs/manifest"
	"mofedeb/repack"
)

// This file reads repositories of mofedeb 1.0.0, which stored no settings. Its constants are what that release wrote.

var defaultWith = []string{"libboost-all-dev", "libopenmpi-dev", "libopencv-dev", "python3-opencv", "python3-torch", "ros-desktop-full-dev"}

func (v values) set(key string, value any, shown bool) {
	if shown {
		v[key], _ = json.Marshal(value) // strings and booleans
	}
}

// infer returns the settings that a suite's builds show. The last published comes first.
func infer(repository *aptrepo.Repository, builds []aptrepo.Release) (values, error) {
	known := values{}
	builds = slices.DeleteFunc(builds, func(r aptrepo.Release) bool { return r.State == aptrepo.Withdrawn })
	for i, build := range builds {
		data, err := repository.Manifest(build.Build)
		if err != nil {
			return nil, err
		}
		record, _ := manifest.Parse(data) // one that does not parse shows nothing
		if i == 0 {
			known.inferLayout(record)
			known.inferInput(record)
			sources, err := repository.HasSources(build.Build)
			if err != nil {
				return nil, err
			}
			known.set("sources", true, sources)
		}
		// A bundle with nothing proprietary does not show the flag, so an earlier one has to.
		restricted := slices.ContainsFunc(record.LeftOut, func(out repack.LeftOut) bool {
			return strings.HasPrefix(out.Reason, "it is not known to be redistributable")
		})
		known.set("redistributable-only", true, restricted)
		if restricted || slices.ContainsFunc(record.Packages, func(p manifest.Package) bool { return p.Vendor != nil && !p.Licence.Redistributable }) {
			break
		}
	}
	return known, known.inferModules(repository, builds)
}

func (v values) inferLayout(record manifest.Manifest) {
	at := slices.IndexFunc(record.Packages, func(p manifest.Package) bool { return p.Name == "mofed-env" })
	if at < 0 {
		return
	}
	env, prefix, usual := record.Packages[at], repack.DefaultPrefix, "zstd"
	for _, file := range env.Files {
		if path.Base(file.Path) == "env.sh" {
			prefix = path.Dir(file.Path)
		}
	}
	if fspath.Within(prefix, "/usr/lib") || control.CompareSuites(record.Suite, "bookworm") < 0 {
		usual = "xz"
	}
	v.set("prefix", prefix, prefix != repack.DefaultPrefix)
	v.set("compression", env.Compression, env.Compression != usual)
	v.set("maintainer", env.Control.Get("Maintainer"), env.Control.Get("Maintainer") != buildinfo.Maintainer)
}

func (v values) inferInput(record manifest.Manifest) {
	if record.Proof == nil {
		return
	}
	// The proof lists those of the default packages that the suite has, which are at least these two.
	with := append([]string{}, record.Proof.With...)
	isDefault := slices.Contains(with, defaultWith[0]) && slices.Contains(with, defaultWith[1]) && len(with) > 2 &&
		!slices.ContainsFunc(with, func(name string) bool { return !slices.Contains(defaultWith, name) })
	v.set("with", with, !isDefault)
	v.set("exclude", record.Input.Excluded, len(record.Input.Excluded) > 0)
	v.set("no-contents", true, !record.Debian.Contents)
	var sources []string
	for _, index := range record.Debian.Indexes {
		if index.Source != "" && !slices.Contains(sources, index.Source) {
			sources = append(sources, index.Source)
		}
	}
	v.set("apt-source", sources, len(sources) > 0)
}

// inferModules reads the latest prebuilt modules. They do not say where their key is, so `modules` asks for it.
func (v values) inferModules(repository *aptrepo.Repository, builds []aptrepo.Release) error {
	for _, build := range builds {
		packages, err := repository.Offering(build.Build)
		if err != nil {
			return err
		}
		packages = slices.DeleteFunc(packages, func(p aptrepo.Package) bool { return !strings.Contains(p.Control.Get("Mofedeb-Built-From"), "; ") })
		if len(packages) == 0 {
			continue
		}
		latest := slices.MaxFunc(packages, func(a, b aptrepo.Package) int { return control.CompareVersions(a.Name(), b.Name()) })
		sources, _, _ := strings.Cut(latest.Control.Get("Mofedeb-Built-From"), "; ")
		var names []string
		for source := range control.ScanRelations(sources) {
			names = append(names, source.Name)
		}
		if len(names) > 1 { // the driver is first
			v.set(Modules+"with", names[1:], true)
		}
		break
	}
	return nil
}
