package control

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
