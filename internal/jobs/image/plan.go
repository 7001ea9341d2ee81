package image

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
)

// plan returns the packages to add or upgrade in a base image that has the given installed packages. None of those may be removed.
func plan(ctx context.Context, architecture string, wanted []string, installed, ours, debian []*depsolve.Package) ([]*depsolve.Package, error) {
	// The last group is preferred, so what the base has stays unless a newer version is needed.
	universe := depsolve.NewUniverse(architecture, notOlder(debian, installed)).With(ours).With(installed)
	var request depsolve.Request
	for _, p := range installed {
		if own := named(ours, p.Name); own != nil && own.Version != p.Version {
			request.Packages = append(request.Packages, own)
		} else {
			request.Names = append(request.Names, p.Name)
		}
	}
	for _, name := range wanted {
		if len(universe.Candidates(name)) == 0 {
			return nil, fmt.Errorf("neither the release nor Debian has a package %s; choose others with --package", name)
		}
		request.Relations = append(request.Relations, name)
	}
	answer, err := depsolve.NewSolver(universe).Install(ctx, request)
	if err != nil {
		return nil, err
	}
	if answer.Failure != nil {
		return nil, fmt.Errorf("the packages cannot be added to this base: %s", answer.Failure)
	}
	added := slices.DeleteFunc(answer.Packages, func(p *depsolve.Package) bool {
		old := named(installed, p.Name)
		return old != nil && old.Version == p.Version
	})
	slices.SortFunc(added, func(a, b *depsolve.Package) int { return strings.Compare(a.Name, b.Name) })
	return added, nil
}

func named(packages []*depsolve.Package, name string) *depsolve.Package {
	if at := slices.IndexFunc(packages, func(p *depsolve.Package) bool { return p.Name == name }); at >= 0 {
		return packages[at]
	}
	return nil
}

// notOlder returns Debian's newest packages, less those that would be no upgrade.
func notOlder(debian, installed []*depsolve.Package) []*depsolve.Package {
	versions := map[string]string{}
	for _, p := range installed {
		versions[p.Name] = p.Version
	}
	return slices.DeleteFunc(depsolve.Newest(debian), func(p *depsolve.Package) bool {
		old, found := versions[p.Name]
		return found && control.CompareVersions(p.Version, old) <= 0
	})
}

// unconfigured returns the packages that dpkg has yet to configure: those with a postinst, and their reverse dependencies.
func unconfigured(architecture string, added []*depsolve.Package, scripted map[string]bool) []string {
	pending := maps.Clone(scripted)
	universe := depsolve.NewUniverse(architecture, added)
	for grew := true; grew; {
		grew = false
		for _, p := range added {
			for choice := range control.ScanRelations(p.Needs()) {
				if !pending[p.Name] && slices.ContainsFunc(universe.Offering(choice.Name), func(q *depsolve.Package) bool { return pending[q.Name] }) {
					pending[p.Name], grew = true, true
				}
			}
		}
	}
	return append([]string{}, slices.Sorted(maps.Keys(pending))...)
}
