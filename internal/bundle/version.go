package bundle

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"mofedeb/internal/debian/control"
)

// evidence is what a bundle says of itself outside its packages.
type evidence struct {
	version      string // of .mlnx
	architecture string // of .arch
	// names are paths or URLs that may contain a version. They are the last resort, because they differ between forms of one release.
	names []string
}

var (
	ofedPattern = regexp.MustCompile(`^\d+\.\d+-\d+(?:\.\d+)+`)
	// 24.04.OFED.24.04.0.6.6.1-1: the kernel packages add a number of their own.
	embeddedPattern = regexp.MustCompile(`OFED\.(\d+\.\d+)\.(\d+\.\d+\.\d+)`)
	// 2607.0.100-1: a year and a month. rdma-core is numbered so from DOCA 3.2 on, and the driver from 3.5.
	calendarPattern = regexp.MustCompile(`^(?:\d+:)?([2-9]\d)(0[1-9]|1[0-2])\.(\d+\.\d+)`)
	// 1.17.0-1.2404066
	stampPattern    = regexp.MustCompile(`\.([23]\d)(01|04|07|10)(\d)(\d)(\d)$`)
	ofedNamePattern = regexp.MustCompile(`(?:MLNX_OFED_(?:LINUX|SRC)-(?:debian-)?|/mlnx_ofed/)(\d+\.\d+-\d+(?:\.\d+)+)`)
	buildIDPattern  = regexp.MustCompile(`OFED-internal-(\d+\.\d+-\d+\.\d+\.\d+):`)
	docaPattern     = regexp.MustCompile(`^\d\.\d+\.\d\d?\b(?:-\d{5,})?`)
	docaNamePattern = regexp.MustCompile(`(?:doca-host[-_]|/doca/)(\d+\.\d+\.\d+(?:-\d{5,})?)`)
	// doca-host-3.6.0-070000-26.10-debian13 and DOCA_BASE_SRC-debian-26.10-070000 name the OFED series.
	seriesNamePattern = regexp.MustCompile(`(?:doca-host[-_]\d+\.\d+\.\d+-\d+|DOCA_BASE_SRC(?:-debian)?)-(\d\d\.\d\d)\b`)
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
	doca := cmp.Or(
		docaPattern.FindString(versionOf("doca-all", "doca-networking", "doca-ofed", "doca-roce")),
		expandFirst(docaNamePattern, "$1", e.names...),
	)
	ofed := cmp.Or(
		ofedPattern.FindString(e.version),
		ofedPattern.FindString(versionOf("mlnx-ofed-all", "mlnx-ofed-all-user-only", "mlnx-ofed-basic", "mlnx-ofed-hpc", "mlnx-ofed-kernel-only")),
		driverRelease(versionOf("mlnx-ofed-kernel-dkms"), versionOf("ofed-scripts"), versionOf("mlnx-ofed-kernel-utils")),
		expandFirst(ofedNamePattern, "$1", e.names...),
		// A release keeps packages of earlier ones, with their numbers.
		ofLatestSeries(
			expandFirst(stampPattern, "$1.$2-$3.$4.$5.0", stamps...),
			expandFirst(seriesNamePattern, "$1-0", e.names...),
			expandFirst(calendarPattern, "$1.$2-0", versionOf("libibverbs1", "rdma-core")),
		),
		byCadence(doca),
	)
	switch {
	case ofed == "":
		return unnamedRelease(slices.Compact(identities))
	case doca != "":
		return ofed + "+doca" + strings.ReplaceAll(doca, "-", "."), seriesOf(ofed)
	}
	return ofed, seriesOf(ofed)
}

// driverRelease reads the release from the versions of the driver and of ofed-scripts.
func driverRelease(versions ...string) string {
	return ofLatestSeries(expandFirst(embeddedPattern, "$1-$2.0", versions...), expandFirst(calendarPattern, "$1.$2-$3", versions...))
}

// ofLatestSeries returns the first release of the latest series.
func ofLatestSeries(releases ...string) string {
	return slices.MaxFunc(releases, func(a, b string) int {
		return control.CompareVersions(cmp.Or(seriesOf(a), "0"), cmp.Or(seriesOf(b), "0"))
	})
}

func seriesOf(release string) string {
	series, _, _ := strings.Cut(release, "-")
	return series
}

// byCadence estimates the OFED version from a DOCA version, as a last resort. Since 2.7, each
// minor version of DOCA has come with one quarterly OFED release.
func byCadence(doca string) string {
	var major, minor int
	if _, err := fmt.Sscanf(doca, "%d.%d", &major, &minor); err != nil || major != 3 && (major != 2 || minor < 7) {
		return ""
	}
	quarters := minor - 7 + 11*(major-2) // 3.0 followed 2.10
	return time.Date(2024, time.April+time.Month(3*quarters), 1, 0, 0, 0, 0, time.UTC).Format("06.01") + "-0"
}

// sourceVersion names a source bundle, from paths, its BUILD_ID file and the base names of its tarballs.
func sourceVersion(paths []string, buildID string, bases []string) (version, series string) {
	var drivers []string
	for _, base := range bases {
		if name, rest, _ := strings.Cut(base, "_"); name == "mlnx-ofed-kernel" || name == "ofed-scripts" {
			drivers = append(drivers, rest)
		}
	}
	version = cmp.Or(
		expandFirst(ofedNamePattern, "$1", paths...),
		driverRelease(drivers...),
		expandFirst(ofedNamePattern, "$1", buildID),
		expandFirst(buildIDPattern, "$1.0", buildID),
		expandFirst(seriesNamePattern, "$1-0", paths...),
	)
	if version == "" {
		return unnamedRelease(bases)
	}
	return version, seriesOf(version)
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
