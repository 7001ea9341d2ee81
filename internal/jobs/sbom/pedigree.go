package sbom

import (
	"slices"
	"strconv"

	cdx "github.com/CycloneDX/cyclonedx-go"

	"mofedeb/aptrepo"
	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/jobs/sourcebuild"
)

// inputs names each bundle of a release, and each source tarball that was compiled.
func inputs(release aptrepo.Release, input manifest.Input) *cdx.Pedigree {
	bundles := input.Bundles
	if len(bundles) == 0 { // a manifest of mofedeb 1.0.0
		bundles = []manifest.Bundle{{SHA256: input.SHA256, Distribution: input.Distribution, Signed: input.Signed || input.Signer != "", Signer: input.Signer}}
	}
	var ancestors []cdx.Component
	for _, b := range bundles {
		ancestors = append(ancestors, cdx.Component{
			Type: cdx.ComponentTypeFile, Name: "the vendor's bundle", Version: release.Version, Hashes: sha256(b.SHA256),
			Properties: properties("signed", strconv.FormatBool(b.Signed), "signer", b.Signer, "distribution", b.Distribution, "kind", b.Kind),
		})
	}
	for _, source := range input.Sources {
		if source.OK() {
			ancestors = append(ancestors, tarball(source))
		}
	}
	return &cdx.Pedigree{Ancestors: &ancestors}
}

func tarball(source sourcebuild.Result) cdx.Component {
	return cdx.Component{Type: cdx.ComponentTypeFile, Name: source.Tarball, Hashes: sha256(source.SHA256), Properties: properties("signed", "false", "kind", "tarball")}
}

// pedigree names the vendor's package or source that one of ours was made from. It is nil for those that mofedeb generates.
func pedigree(record manifest.Manifest, name string) *cdx.Pedigree {
	i := slices.IndexFunc(record.Packages, func(p manifest.Package) bool { return p.Name == name && p.Vendor != nil })
	if i < 0 {
		return nil
	}
	ours := record.Packages[i]
	ancestor := cdx.Component{
		Type: cdx.ComponentTypeLibrary, Name: ours.Vendor.Name, Version: ours.Vendor.Version, Hashes: sha256(record.Input.Packages[ours.Vendor.Name]),
		PackageURL: purl("nvidia", ours.Vendor.Name, ours.Vendor.Version, map[string]string{"arch": ours.Architecture}),
	}
	for _, source := range record.Input.Sources {
		if source.OK() && source.Source == record.Input.CompiledFrom[ours.Vendor.Name] {
			ancestor.Pedigree = &cdx.Pedigree{Ancestors: &[]cdx.Component{tarball(source)}, Notes: "mofedeb compiled this package; the vendor did not ship it."}
		}
	}
	return &cdx.Pedigree{Ancestors: &[]cdx.Component{ancestor}}
}
