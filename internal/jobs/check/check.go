// Package check repeats the proof of a published repository, from its files,
// against Debian as it is today.
package check

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/debian/system"
	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/internal/jobs/succession"
	"mofedeb/internal/progress"
	"mofedeb/repack"
	"mofedeb/resolver"
)

// Options says what to prove, and against what.
type Options struct {
	Dir        string
	Source     debindex.Options // an empty Architecture takes the node's, or else all that Dir has
	Release    string           // empty takes all that are offered
	With       []string
	StatusFile string
	// Named lists the flags that the user gave or unset. Other settings that are zero come from the repository.
	Named    []string
	Progress *progress.Reporter
}

// Result is the proof of each release.
type Result struct {
	OK       bool      `json:"ok"`
	Releases []Release `json:"releases"`
}

// Release is one build and its proof.
type Release struct {
	Build aptrepo.Build   `json:"build"`
	Proof *resolver.Proof `json:"proof"`
	// PinnedOnly lists this build's packages that the newest release lacks. A node cannot install them without a pin.
	PinnedOnly []string `json:"pinned_only,omitempty"`
}

// Run proves the releases that a repository offers for a suite.
func Run(ctx context.Context, options Options) (*Result, error) {
	proofOptions, node, err := options.readNode()
	if err != nil {
		return nil, err
	}
	repository, err := aptrepo.Open(ctx, options.Dir, aptrepo.Options{})
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	releases, err := repository.Offers(aptrepo.Selection{Suite: options.Source.Suite, Architecture: options.Source.Architecture, Release: options.Release})
	if err != nil {
		return nil, err
	}

	options.Progress.Step("Verifying %s", options.Dir)
	verification, err := aptrepo.Verify(ctx, options.Dir, aptrepo.VerifyOptions{})
	if err != nil {
		return nil, err
	}
	if len(verification.Problems) > 0 {
		return nil, fmt.Errorf("%s is not sound, so nothing can be proved of it: %s", options.Dir, strings.Join(verification.Problems, "; "))
	}

	result := &Result{OK: true}
	var suite *resolver.Suite
	for _, release := range releases {
		newest := suite == nil || suite.Name() != release.Suite || suite.Architecture() != release.Architecture
		if newest {
			chosen, err := options.forSuite(repository, release.Build)
			if err != nil {
				return nil, err
			}
			proofOptions.With = chosen.With
			options.Progress.Step("Reading Debian's %s indexes", release.Suite)
			if suite, err = resolver.Load(ctx, chosen.Source); err != nil {
				return nil, err
			}
			if suite, err = prebuilt.AsNodesPinIt(repository, suite); err != nil {
				return nil, err
			}
		}
		options.Progress.Step("Proving %s", release.Build)
		packages, err := readBuild(ctx, repository, suite, release.Build, options.Progress)
		if err != nil {
			return nil, err
		}
		proof, err := suite.Prove(ctx, packages, proofOptions)
		if err != nil {
			return nil, err
		}
		if err := prebuilt.Audit(repository, suite, release.Build, newest, proof); err != nil {
			return nil, err
		}
		pinnedOnly, err := succession.Audit(repository, release.Build, proof)
		if err != nil {
			return nil, err
		}
		if newest && suite.Follows(node.Release()) {
			auditUpgrade(node, packages, proof)
		}
		result.OK = result.OK && len(proof.Problems) == 0
		result.Releases = append(result.Releases, Release{release.Build, proof, pinnedOnly})
	}
	return result, nil
}

// readNode reads the status file, and narrows the architecture to the node's.
func (o *Options) readNode() (resolver.ProofOptions, system.Status, error) {
	options := resolver.ProofOptions{}
	if o.StatusFile == "" {
		return options, nil, nil
	}
	status, err := os.ReadFile(o.StatusFile)
	if err != nil {
		return options, nil, fmt.Errorf("cannot read the status file: %w", err)
	}
	if len(status) == 0 {
		return options, nil, fmt.Errorf("%s is empty; pass a copy of the node's /var/lib/dpkg/status", o.StatusFile)
	}
	options.Status = string(status)
	if o.With == nil {
		// The check is for this node, whose packages may legitimately conflict with the default --with packages.
		o.With = []string{}
	}
	// The proof explains a file that does not parse.
	installed, _ := system.ParseStatus(options.Status)
	o.Source.Architecture = cmp.Or(o.Source.Architecture, installed.Architecture())
	return options, installed, nil
}

func readBuild(ctx context.Context, repository *aptrepo.Repository, suite *resolver.Suite, build aptrepo.Build, report *progress.Reporter) ([]resolver.Package, error) {
	record, err := manifest.Read(repository, build)
	if err != nil {
		return nil, err
	}
	if record.Proof == nil {
		return nil, fmt.Errorf("the manifest of %s holds no proof to repeat; build it again", build)
	}
	published, err := repository.Packages(build)
	if err != nil {
		return nil, err
	}
	published = prebuilt.Live(suite, published)
	paths := make([]string, len(published))
	for i, p := range published {
		paths[i] = p.Path
	}
	inventory, err := repack.Describe(ctx, paths, report.Advance)
	if err != nil {
		return nil, err
	}
	packages := inventory.Untouched()
	for i := range packages {
		p := &packages[i]
		record.Proof.Redeclare(p)
		p.Kernel = p.Kernel || prebuilt.Makes(p.Name())
	}
	return packages, nil
}
