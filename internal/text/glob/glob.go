// Package glob matches names against lists of shell patterns.
package glob

import (
	"fmt"
	"path"
	"slices"
)

// Check finds a pattern that is malformed, and so would match nothing.
func Check(patterns ...string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q is not a valid glob; use a package name, with * or ? if needed", pattern)
		}
	}
	return nil
}

// Any reports whether one of the patterns matches one of the names.
func Any(patterns []string, names ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		})
	})
}
