package plaintext

import (
	"fmt"
	"path"
	"slices"
)

// CheckGlobs finds a pattern that is malformed, and so would match nothing.
func CheckGlobs(patterns ...string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q is not a valid glob; use a package name, with * or ? if needed", pattern)
		}
	}
	return nil
}

// MatchAny reports whether one of the patterns matches one of the names.
func MatchAny(patterns []string, names ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		})
	})
}
