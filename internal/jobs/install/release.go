package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/system"
	"mofedeb/repack"
)

// envPackage is the one of which all of a release's user space needs the exact version.
const envPackage = "mofed-env"

// A release holds the packages of the one build that the node is to have, by name.
type release map[string]system.Package

// readRelease has the rehearsal's apt verify and read the repository. It takes the newest build, unless apt is pinned to another.
func (j *job) readRelease(ctx context.Context, from origin) (release, error) {
	keyring := filepath.Join(j.scratch, "trusted.gpg")
	if err := errors.Join(os.WriteFile(keyring, from.Trusted, 0o644), os.WriteFile(j.rehearsedSource(), []byte(from.Sources(keyring)), 0o644)); err != nil {
		return nil, err
	}
	ours := j.apt.Only(j.rehearsedSource())
	if err := ours.Update(ctx); err != nil {
		return nil, fmt.Errorf("apt refuses the repository, so nothing was changed: %w", err)
	}
	offered, err := ours.Packages(ctx)
	if err != nil {
		return nil, err
	}
	candidate, err := j.apt.Candidate(ctx, envPackage)
	return pickRelease(offered, candidate), err
}

func pickRelease(offered []system.Package, candidate string) release {
	revisionOf := func(version string) string {
		parsed, _ := repack.ParseVersion(version)
		return parsed.Revision
	}
	var revisions []string
	for _, p := range offered {
		revisions = append(revisions, revisionOf(p.Version))
	}
	chosen := revisionOf(candidate)
	if chosen == "" || !slices.Contains(revisions, chosen) {
		chosen = slices.MaxFunc(append(revisions, ""), control.CompareVersions)
	}
	r := release{}
	for i, p := range offered {
		// The keyring and the tool belong to no build.
		if other, present := r[p.Name]; (revisions[i] == chosen || revisions[i] == "") && (!present || control.CompareVersions(p.Version, other.Version) > 0) {
			r[p.Name] = p
		}
	}
	return r
}

func (r release) has(name string) bool {
	_, present := r[name]
	return present
}

// String names the vendor's release.
func (r release) String() string {
	if !r.has(envPackage) {
		return "the repository's packages"
	}
	parsed, _ := repack.ParseVersion(r[envPackage].Version)
	return "release " + parsed.Base
}
