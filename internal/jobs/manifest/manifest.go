// Package manifest is the record that each build stores in the repository.
package manifest

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"mofedeb/aptrepo"
	"mofedeb/internal/jobs/sourcebuild"
	"mofedeb/repack"
	"mofedeb/resolver"
)

// Format is the newest that this program reads, and the one that it writes.
const Format = 1

// Manifest is the record of one build. It names no path of the machine that built it.
type Manifest struct {
	Format       int    `json:"format"`
	Tool         string `json:"tool"`
	Commit       string `json:"commit,omitempty"` // of the tool, if it was built in a clone
	Patchelf     string `json:"patchelf"`
	Suite        string `json:"suite"`
	Architecture string `json:"architecture"`
	Release      string `json:"release"`
	Revision     string `json:"revision"`
	Input        Input  `json:"input"`
	// Packages list only the files that were moved, edited or added.
	Packages []Package         `json:"packages"`
	LeftOut  []repack.LeftOut  `json:"left_out"`
	Gone     []Gone            `json:"gone,omitempty"`
	Debian   resolver.Coverage `json:"debian"`
	Proof    *resolver.Proof   `json:"proof"`
}

// Input describes all that a build read, besides Debian's indexes. Of two bundles, SHA256 is
// the binary one's, and Signed and Signer are set only if both are signed.
type Input struct {
	SHA256       string `json:"sha256"`
	Version      string `json:"version,omitempty"` // the bundle's own, whatever --release said
	Distribution string `json:"distribution,omitempty"`
	Signed       bool   `json:"signed"`
	Signer       string `json:"signer,omitempty"`
	// Packages holds the SHA-256 of each vendor package, by name.
	Packages map[string]string `json:"packages"`
	Excluded []string          `json:"excluded,omitempty"`
	// Sources are those that were compiled. No signature covers them.
	Sources []sourcebuild.Result `json:"sources,omitempty"`
	// CompiledFrom holds the source of each of Packages that was compiled, and so is not the vendor's file.
	CompiledFrom map[string]string `json:"compiled_from,omitempty"`
	Bundles      []Bundle          `json:"bundles,omitempty"`
	// Recipes is a SHA-256 over the recipes in force, built in or given.
	Recipes string `json:"recipes,omitempty"`
}

// Bundle is one of the vendor's downloads.
type Bundle struct {
	Kind         string `json:"kind"` // binary or source
	SHA256       string `json:"sha256"`
	Distribution string `json:"distribution,omitempty"`
	Signed       bool   `json:"signed"`
	Signer       string `json:"signer,omitempty"`
}

// Package is one package, and how it was made.
type Package struct {
	repack.PackagePlan
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
	// Paths are all of its files and links, and with a closing slash its empty directories.
	// Later builds need them for as long as a node may run this one, also after it is pruned.
	Paths []string `json:"paths,omitempty"`
}

// Gone is a package of the previous build that this one does not have.
type Gone struct {
	Package string `json:"package"`
	Vendor  string `json:"vendor,omitempty"`
	LastIn  string `json:"last_in"` // the previous build's release
	// Heirs are the packages that replaced it, as a Depends field. A transitional package with its name depends on them.
	Heirs string `json:"heirs,omitempty"`
	// Holds names a command, service or kernel module of the package, if it has one.
	Holds string `json:"holds,omitempty"`
}

// Describe makes the record of a written package.
func Describe(written repack.Written) Package {
	plan := written.Plan
	plan.Files = slices.DeleteFunc(slices.Clone(plan.Files), func(file repack.FilePlan) bool { return !file.Changed() })
	p := Package{PackagePlan: plan, SHA256: written.SHA256, Size: written.Size}
	parents := map[string]bool{"/": true}
	for _, file := range written.Package.Files {
		parents[path.Dir(file.Path)] = true
	}
	for _, file := range written.Package.Files {
		if !file.Dir {
			p.Paths = append(p.Paths, file.Path)
		} else if !parents[file.Path] {
			p.Paths = append(p.Paths, file.Path+"/")
		}
	}
	return p
}

// Parse reads a stored manifest.
func Parse(data []byte) (manifest Manifest, err error) {
	err = json.Unmarshal(data, &manifest)
	switch {
	case manifest.Format > Format:
		err = fmt.Errorf("the manifest has format %d, but this mofedeb reads only format %d; upgrade mofedeb", manifest.Format, Format)
	case err != nil:
		err = fmt.Errorf("the manifest is damaged (%w); run `mofedeb repo verify`", err)
	}
	return manifest, err
}

// Read returns the manifest of a published build.
func Read(repository *aptrepo.Repository, build aptrepo.Build) (Manifest, error) {
	data, err := repository.Manifest(build)
	if err != nil {
		return Manifest{}, err
	}
	manifest, err := Parse(data)
	if err != nil {
		err = fmt.Errorf("%s: %w", build, err)
	}
	return manifest, err
}
