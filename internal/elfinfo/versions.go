package elfinfo

import "slices"

// MissingVersion returns one of the needed symbol versions that a library does not define, or "".
// The loader only warns of a library that defines none.
func MissingVersion(defined, needed []string) string {
	if i := slices.IndexFunc(needed, func(version string) bool { return !slices.Contains(defined, version) }); i >= 0 && len(defined) > 0 {
		return needed[i]
	}
	return ""
}
