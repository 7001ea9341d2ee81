package bundle

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/bundle/upstream"
)

// evidence is what a bundle says of itself outside its packages.
type evidence struct {
	version      string // of .mlnx
	architecture string // of .arch
	// names are paths or URLs, which may hold a version. They count last, as they change from one form of a release to another.
	names []string
}

var (
	ofedPattern = regexp.MustCompile(`^\d+\.\d+-\d+(?:\.\d+)+`)
	// 24.04.OFED.24.04.0.6.6.1-1: the kernel packages add a number of their own.
	embeddedPattern = regexp.MustCompile(`OFED\.(\d+\.\d+)\.(\d+\.\d+\.\d+)`)
	// 1.17.0-1.2404066
	stampPattern    = regexp.MustCompile(`\.([23]\d)(01|04|07|10)(\d)(\d)(\d)$`)
	ofedNamePattern = regexp.MustCompile(`(?:MLNX_OFED_(?:LINUX|SRC)-|/mlnx_ofed/)(\d+\.\d+-\d+(?:\.\d+)+)`)
	docaPattern     = regexp.MustCompile(`^\d\.\d+\.\d\d?\b(?:-\d{5,})?`)
	docaNamePattern = regexp.MustCompile(`(?:doca-host-|/doca/)(\d+\.\d+\.\d+(?:-\d{5,})?)`)
)

// releaseVersion names the release that debs, sorted by name and then newest first, belong to.
func releaseVersion(debs []Deb, e evidence) (version, series string) {
	versionOf := func(names ...string) string {
		for _, d := range debs {
			if slices.Contains(names, d.Name) {
				return d.Version
			}
		}
		return ""
	}
	var stamps, identities []string
	for _, d := range debs {
		stamps = append(stamps, d.Version)
		identities = append(identities, d.Name+"="+d.Version)
	}
	ofed := cmp.Or(
		ofedPattern.FindString(e.version),
		ofedPattern.FindString(versionOf("mlnx-ofed-all", "mlnx-ofed-all-user-only", "mlnx-ofed-basic", "mlnx-ofed-hpc", "mlnx-ofed-kernel-only")),
		expandFirst(embeddedPattern, "$1-$2.0", versionOf("mlnx-ofed-kernel-dkms"), versionOf("ofed-scripts"), versionOf("mlnx-ofed-kernel-utils")),
		expandFirst(ofedNamePattern, "$1", e.names...),
		expandFirst(stampPattern, "$1.$2-$3.$4.$5.0", stamps...),
	)
	doca := cmp.Or(
		docaPattern.FindString(versionOf("doca-all", "doca-networking", "doca-ofed", "doca-roce")),
		expandFirst(docaNamePattern, "$1", e.names...),
	)
	if base := upstream.OFEDSeries(doca); ofed == "" && base != "" {
		ofed = base + "-0"
	}
	if ofed == "" {
		return unnamedRelease(slices.Compact(identities))
	}
	series, _, _ = strings.Cut(ofed, "-")
	if doca != "" {
		return ofed + "+doca" + strings.ReplaceAll(doca, "-", "."), series
	}
	return ofed, series
}

// sourceVersion names a source bundle, from the paths and the base names of its tarballs.
func sourceVersion(paths, bases []string) (version, series string) {
	drivers := slices.DeleteFunc(slices.Clone(bases), func(base string) bool {
		return !strings.HasPrefix(base, "mlnx-ofed-kernel_") && !strings.HasPrefix(base, "ofed-scripts_")
	})
	version = cmp.Or(expandFirst(ofedNamePattern, "$1", paths...), expandFirst(embeddedPattern, "$1-$2.0", drivers...))
	if version == "" {
		return unnamedRelease(bases)
	}
	series, _, _ = strings.Cut(version, "-")
	return version, series
}

// LocalSeries is that of a bundle which does not say what release it is.
const LocalSeries = "local"

// unnamedRelease gives packages of no known release a version that is the same each time, and older than any real one.
func unnamedRelease(contents []string) (version, series string) {
	return "0-" + hexSHA256([]byte(strings.Join(contents, "\n")))[:12], LocalSeries
}

// expandFirst fills template from the first of the texts that matches.
func expandFirst(pattern *regexp.Regexp, template string, texts ...string) string {
	for _, text := range texts {
		if match := pattern.FindStringSubmatchIndex(text); match != nil {
			return string(pattern.ExpandString(nil, template, text, match))
		}
	}
	return ""
}
