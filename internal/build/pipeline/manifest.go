package pipeline

import (
	"encoding/json"
	"fmt"
	"slices"

	"mofedeb/internal/build/sourcebuild"
	"mofedeb/internal/buildinfo"
	"mofedeb/repack"
	"mofedeb/resolver"
)

const manifestFormat = 1

// Manifest is the record of one build. It names no path of the machine that built it.
type Manifest struct {
	Format       int    `json:"format"`
	Tool         string `json:"tool"`
	Patchelf     string `json:"patchelf"`
	Suite        string `json:"suite"`
	Architecture string `json:"architecture"`
	Release      string `json:"release"`
	Revision     string `json:"revision"`
	Input        Input  `json:"input"`
	// Packages list only the files that were moved, edited or added.
	Packages []Published       `json:"packages"`
	LeftOut  []repack.LeftOut  `json:"left_out"`
	Debian   resolver.Coverage `json:"debian"`
	Proof    *resolver.Proof   `json:"proof"`
}

// Input describes the vendor's bundle.
type Input struct {
	SHA256       string `json:"sha256"`
	Distribution string `json:"distribution,omitempty"`
	Signed       bool   `json:"signed"`
	Signer       string `json:"signer,omitempty"`
	// Packages holds the SHA-256 of each vendor package, by name.
	Packages map[string]string `json:"packages"`
	Excluded []string          `json:"excluded,omitempty"`
	// Sources are those that were compiled. No signature covers them.
	Sources []sourcebuild.Result `json:"sources,omitempty"`
}

// Published is one package, and how it was made.
type Published struct {
	repack.PackagePlan
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// ParseManifest reads the manifest of a published build.
func ParseManifest(data []byte) (manifest Manifest, err error) {
	err = json.Unmarshal(data, &manifest)
	switch {
	case manifest.Format > manifestFormat:
		err = fmt.Errorf("the manifest has format %d, but this mofedeb reads only format %d; upgrade mofedeb", manifest.Format, manifestFormat)
	case err != nil:
		err = fmt.Errorf("the manifest is damaged (%w); run `mofedeb repo verify`", err)
	}
	return manifest, err
}

func (b *build) manifest(plan *repack.Plan, written []repack.Written, proof *resolver.Proof) Manifest {
	manifest := Manifest{
		Format: manifestFormat, Tool: buildinfo.Version, Patchelf: b.patchelf,
		Suite: b.release.Suite, Architecture: b.release.Architecture, Release: b.release.Version, Revision: b.release.Revision,
		Input: Input{
			SHA256: b.bundle.SHA256, Distribution: b.bundle.Distribution, Signed: b.bundle.Signed, Signer: b.bundle.Signer,
			Packages: map[string]string{}, Excluded: b.bundle.Excluded, Sources: b.compiledRecord(),
		},
		LeftOut: plan.LeftOut, Debian: b.suite.Coverage(), Proof: proof,
	}
	for _, vendor := range b.bundle.Debs {
		manifest.Input.Packages[vendor.Name] = vendor.SHA256
	}
	for i, p := range plan.Packages {
		p.Files = slices.DeleteFunc(slices.Clone(p.Files), func(file repack.FilePlan) bool { return !file.Changed() })
		manifest.Packages = append(manifest.Packages, Published{p, written[i].SHA256, written[i].Size})
	}
	return manifest
}
