package control

import "cmp"

var majorVersions = map[string]string{"buster": "10", "bullseye": "11", "bookworm": "12", "trixie": "13", "forky": "14", "duke": "15"}

// MajorVersion returns "12" for bookworm, and "" for what is not the code name of a Debian release.
func MajorVersion(codeName string) string { return majorVersions[codeName] }

// CodeName is the inverse of MajorVersion.
func CodeName(majorVersion string) string {
	for name, version := range majorVersions {
		if version == majorVersion {
			return name
		}
	}
	return ""
}

// CompareSuites orders suites by age. Those with no number, such as sid, come last.
func CompareSuites(a, b string) int {
	return cmp.Or(cmp.Compare(cmp.Or(MajorVersion(a), "sid"), cmp.Or(MajorVersion(b), "sid")), cmp.Compare(a, b))
}
