package sbom

import (
	"regexp"
	"slices"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"
)

var (
	gnuLicence = regexp.MustCompile(`^(GPL-[23]|LGPL-[23]|LGPL-2\.1)(?:\.0)?(\+|-only|-or-later)?$`)
	// sameInSPDX are the other names that recipes use and that SPDX spells alike.
	sameInSPDX = []string{"Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "CPL-1.0", "ISC", "Linux-OpenIB", "MIT", "MPL-2.0", "SISSL", "Zlib"}
)

// licence turns a recipe's licence, which is in Debian's notation, into SPDX's. Any other text stays a plain name.
func licence(name string) cdx.LicenseChoice {
	words := strings.Fields(name)
	for i, word := range words {
		if i%2 == 0 {
			words[i] = spdxID(word)
		} else if words[i] = strings.ToUpper(word); words[i] != "AND" && words[i] != "OR" {
			words[i] = ""
		}
	}
	switch {
	case len(words)%2 == 0 || slices.Contains(words, ""):
		return cdx.LicenseChoice{License: &cdx.License{Name: name}}
	case len(words) == 1:
		return cdx.LicenseChoice{License: &cdx.License{ID: words[0]}}
	}
	return cdx.LicenseChoice{Expression: strings.Join(words, " ")}
}

// spdxID is empty for a name that it does not know.
func spdxID(name string) string {
	if match := gnuLicence.FindStringSubmatch(name); match != nil {
		id := match[1]
		if !strings.Contains(id, ".") {
			id += ".0"
		}
		if match[2] == "+" || match[2] == "-or-later" {
			return id + "-or-later"
		}
		return id + "-only"
	}
	if i := slices.IndexFunc(sameInSPDX, func(id string) bool { return strings.EqualFold(id, name) }); i >= 0 {
		return sameInSPDX[i]
	}
	return ""
}
