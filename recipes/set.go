package recipes

import (
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/fspath"
)

// Set holds the recipes of one package. Their lists are joined; for a single value, the last recipe wins.
type Set []Recipe

// Last returns the last recipe for which has is true.
func (s Set) Last(has func(Recipe) bool) (Recipe, bool) {
	for _, recipe := range slices.Backward(s) {
		if has(recipe) {
			return recipe, true
		}
	}
	return Recipe{}, false
}

// Licence returns the package's licence. An unknown one is not redistributable.
func (s Set) Licence() Licence {
	if recipe, found := s.Last(func(r Recipe) bool { return r.Licence != nil }); found {
		return *recipe.Licence
	}
	return Licence{Name: "unknown", Source: "no recipe states it"}
}

// External reports whether a SONAME is declared to come from outside Debian and the bundle.
func (s Set) External(soname string) bool {
	return slices.ContainsFunc(s, func(r Recipe) bool { return matchesName(r.External, soname) })
}

// FromHost reports whether a SONAME is one that no package may depend on.
func (s Set) FromHost(soname string) bool {
	return slices.ContainsFunc(s, func(r Recipe) bool { return matchesName(r.FromHost, soname) })
}

// DropsDependency reports whether the vendor's dependency on a package should be removed.
func (s Set) DropsDependency(name string) bool {
	return slices.ContainsFunc(s, func(r Recipe) bool { return matchesName(r.DropDepends, name) })
}

// Places reports whether a recipe keeps a file at a path, moves one there or adds one.
func (s Set) Places(file string) bool {
	return slices.ContainsFunc(s, func(r Recipe) bool {
		return MatchesFile(file, r.Keep...) ||
			slices.ContainsFunc(r.Move, func(move Move) bool { return fspath.Within(file, fspath.Fold(move.To)) }) ||
			slices.ContainsFunc(r.Add, func(added File) bool { return fspath.Fold(added.Path) == file })
	})
}

// MatchesFile reports whether one of the file patterns matches an absolute path.
func MatchesFile(file string, patterns ...string) bool {
	for _, pattern := range patterns {
		candidate := path.Base(file)
		if depth := strings.Count(pattern, "/"); depth > 0 {
			parts := strings.Split(file, "/")
			candidate = strings.Join(parts[:min(depth+1, len(parts))], "/")
		}
		if matched, _ := path.Match(pattern, candidate); matched {
			return true
		}
	}
	return false
}

func matchesName(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, name)
		return matched
	})
}
