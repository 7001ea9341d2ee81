package prebuilt

import (
	"context"
	"fmt"
	"slices"

	"mofedeb/aptrepo"
	"mofedeb/internal/jobs/manifest"
	"mofedeb/repack"
	"mofedeb/resolver"
)

// prove runs a build's proof on new packages. It reads their files. The rest of the release was proved
// before, so it takes part only with its control fields and paths, and its own problems are ignored.
func (j *job) prove(ctx context.Context, repository *aptrepo.Repository, added []aptrepo.Package) error {
	j.Progress.Step("Proving that nothing of Debian's is removed, overwritten or shadowed")
	record, err := manifest.Read(repository, j.release.build)
	if err != nil {
		return err
	}
	var options resolver.ProofOptions
	if record.Proof != nil {
		options.With = slices.DeleteFunc(record.Proof.With, func(name string) bool { return !j.suite.Has(name) })
	}
	var paths []string
	for _, pkg := range added {
		paths = append(paths, pkg.Path)
	}
	inventory, err := repack.Describe(ctx, paths, nil)
	if err != nil {
		return err
	}
	packages := inventory.Untouched()
	for i := range packages {
		packages[i].Kernel = true
	}
	members := asMembers(added)
	for _, m := range j.release.members {
		if slices.ContainsFunc(members, func(other member) bool { return other.Name() == m.Name() }) {
			continue
		}
		pkg := resolver.Package{Control: m.Control}
		for _, file := range m.Files {
			pkg.Files = append(pkg.Files, resolver.File{Path: file})
		}
		packages = append(packages, pkg)
	}
	proof, err := j.suite.Prove(ctx, packages, options)
	if err != nil {
		return err
	}
	proof.Problems = slices.DeleteFunc(proof.Problems, func(problem resolver.Problem) bool {
		return !slices.ContainsFunc(members, func(m member) bool { return problem.Involves(m.Name()) })
	})
	if err := proof.Err(); err != nil {
		return fmt.Errorf("cannot publish: %w", err)
	}
	return nil
}
