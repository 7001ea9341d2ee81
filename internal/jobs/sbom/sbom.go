// Package sbom describes a published release as a CycloneDX bill of materials.
package sbom

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/google/uuid"
	"github.com/package-url/packageurl-go"

	"mofedeb/aptrepo"
	"mofedeb/internal/buildinfo"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/jobs/manifest"
)

// releaseRef cannot clash with the packages' references, which are their purls.
const releaseRef = "release"

// Write prints the bill of a release as JSON. The same repository gives the same bytes.
func Write(w io.Writer, repository *aptrepo.Repository, release aptrepo.Release) error {
	record, err := manifest.Read(repository, release.Build)
	if err != nil {
		return err
	}
	packages, err := repository.Offering(release.Build)
	if err != nil {
		return err
	}
	components := make([]cdx.Component, len(packages))
	identity := release.String()
	for i, p := range packages {
		components[i] = describe(p, release.Suite)
		components[i].Pedigree = pedigree(record, components[i].Name)
		identity += p.SHA256
	}
	bom := cdx.NewBOM()
	bom.SerialNumber = uuid.NewSHA1(uuid.NameSpaceURL, []byte(identity)).URN()
	bom.Metadata, bom.Components, bom.Dependencies = metadata(release, record), &components, dependencies(components, packages)
	// The newest version that the common scanners all read.
	return cdx.NewBOMEncoder(w, cdx.BOMFileFormatJSON).SetPretty(true).SetEscapeHTML(false).EncodeVersion(bom, cdx.SpecVersion1_6)
}

func metadata(release aptrepo.Release, record manifest.Manifest) *cdx.Metadata {
	return &cdx.Metadata{
		Timestamp: release.Published.Format(time.RFC3339),
		Tools:     &cdx.ToolsChoice{Components: &[]cdx.Component{{Type: cdx.ComponentTypeApplication, Name: "mofedeb", Version: buildinfo.Version}}},
		Component: &cdx.Component{
			BOMRef: releaseRef, Type: cdx.ComponentTypePlatform, Name: "mofed", Version: release.Version + "+mofedeb" + release.Revision,
			Description: "NVIDIA's InfiniBand stack, repacked to install beside Debian " + release.Suite,
			Pedigree:    inputs(release, record.Input),
			Properties: properties("suite", release.Suite, "architecture", release.Architecture,
				"built-by", record.Tool, "commit", record.Commit, "patchelf", record.Patchelf, "recipes", record.Input.Recipes),
		},
	}
}

func describe(p aptrepo.Package, suite string) cdx.Component {
	name, version := p.Control.Get("Package"), p.Control.Get("Version")
	summary, _, _ := strings.Cut(p.Control.Get("Description"), "\n")
	// Not pkg:deb/debian, which scanners would look up among Debian's own packages.
	url := purl("mofedeb", name, version, map[string]string{"arch": p.Control.Get("Architecture"), "distro": suite})
	return cdx.Component{
		BOMRef: url, PackageURL: url, Type: cdx.ComponentTypeLibrary, Name: name, Version: version, Description: summary,
		Publisher: p.Control.Get("Maintainer"), Hashes: sha256(p.SHA256), Licenses: &cdx.Licenses{licence(cmp.Or(p.Licence, "unknown"))},
		Properties: properties("redistributable", strconv.FormatBool(p.Redistributable), "built-from", p.Control.Get("Mofedeb-Built-From")),
	}
}

// dependencies holds the relations within the release. Debian's packages are not part of it.
func dependencies(components []cdx.Component, packages []aptrepo.Package) *[]cdx.Dependency {
	var all []string
	var graph []cdx.Dependency
	for i, component := range components {
		needs := []string{}
		relations := slices.Collect(control.ScanRelations(depsolve.FromControl(packages[i].Control).Needs()))
		for _, other := range components {
			if slices.ContainsFunc(relations, func(r control.Relation) bool { return r.Name == other.Name }) {
				needs = append(needs, other.BOMRef)
			}
		}
		all, graph = append(all, component.BOMRef), append(graph, cdx.Dependency{Ref: component.BOMRef, Dependencies: &needs})
	}
	graph = append(graph, cdx.Dependency{Ref: releaseRef, Dependencies: &all})
	return &graph
}

func purl(namespace, name, version string, qualifiers map[string]string) string {
	return packageurl.NewPackageURL(packageurl.TypeDebian, namespace, name, version, packageurl.QualifiersFromMap(qualifiers), "").String()
}

func sha256(sum string) *[]cdx.Hash {
	if sum == "" {
		return nil
	}
	return &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: sum}}
}

// properties takes names and values in turn, and leaves out the empty values.
func properties(pairs ...string) *[]cdx.Property {
	var list []cdx.Property
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			list = append(list, cdx.Property{Name: "mofedeb:" + pair[0], Value: pair[1]})
		}
	}
	return &list
}
