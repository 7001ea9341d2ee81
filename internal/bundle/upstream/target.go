package upstream

import (
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
)

// The vendor's spellings of each architecture, best first. arm64-dpu is for BlueField cards, not hosts.
var architectureNames = map[string][]string{
	"amd64":   {"x86_64", "amd64"},
	"arm64":   {"arm64-sbsa", "aarch64", "arm64"},
	"ppc64el": {"ppc64le", "ppc64el"},
}

var distributionPattern = regexp.MustCompile(`(?:^|[-/])(debian|ubuntu)(\d\d?)\.?(\d*)(?:$|[-/_])`)

// DebianName returns the start of the vendor's name for a suite, such as debian12, or the suite itself if it has no number.
func DebianName(suite string) string {
	if number := control.MajorVersion(suite); number != "" {
		return "debian" + number
	}
	return suite
}

// SuiteOf returns the Debian suite of a vendor's distribution such as debian12.5, or "" if it is not Debian.
func SuiteOf(distribution string) string {
	major, _, _ := strings.Cut(distribution, ".")
	if number, isDebian := strings.CutPrefix(major, "debian"); isDebian {
		return control.CodeName(number)
	}
	return ""
}

// FindDistribution finds the distribution in a path or version, and restores a dropped dot: debian125 is debian12.5.
func FindDistribution(text string) string {
	matches := distributionPattern.FindAllStringSubmatch(text, -1)
	if matches == nil {
		return ""
	}
	last := matches[len(matches)-1]
	return strings.TrimSuffix(last[1]+last[2]+"."+last[3], ".")
}

// DebianArchitecture translates the vendor's name of an architecture. Others are returned as they are.
func DebianArchitecture(name string) string {
	for architecture, names := range architectureNames {
		if slices.Contains(names, name) {
			return architecture
		}
	}
	return name
}
