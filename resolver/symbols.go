package resolver

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/elfinfo"
	"mofedeb/internal/plaintext"
)

// Debian's indexes list no symbol versions. These packages name each symbol version after the release that introduced it.
var releaseSymbols = map[string]string{
	"libc6": "GLIBC", "libgcc-s1": "GCC", "libgfortran5": "GFORTRAN", "libssl3": "OPENSSL", "libssl3t64": "OPENSSL", "zlib1g": "ZLIB",
	"liblzma5": "XZ", "libpci3": "LIBPCI", "libsystemd0": "LIBSYSTEMD", "libudev1": "LIBUDEV", "libkmod2": "LIBKMOD",
}

// libstdc++ numbers its symbol versions independently. Each list gives the GCC release that introduced the first named version,
// then the releases for the following ones. Versions beyond the list need at least its last release.
var countedSymbols = map[string]struct {
	first    int
	releases []string
}{
	"GLIBCXX_3.4.": {21, strings.Fields("5 6 7 7.2 8 9 9.2 9.3 11 12 13 13.2 14 15 16")},
	"CXXABI_1.3.":  {9, strings.Fields("5 6 7 9 11 13 14 15 16")},
}

var numberedSymbol = regexp.MustCompile(`^([A-Z]+)_([0-9]+(?:\.[0-9]+)*)$`)

// firstRelease returns the upstream release of a package that brought a symbol version, or "" if that is not known.
func firstRelease(pkg, symbolVersion string) string {
	if parts := numberedSymbol.FindStringSubmatch(symbolVersion); parts != nil && parts[1] == releaseSymbols[pkg] {
		return parts[2]
	}
	if symbolVersion == "GLIBC_ABI_DT_RELR" {
		return "2.36"
	}
	at := strings.LastIndex(symbolVersion, ".") + 1
	counted, known := countedSymbols[symbolVersion[:at]]
	if count, err := strconv.Atoi(symbolVersion[at:]); known && err == nil && count >= counted.first {
		return counted.releases[min(count-counted.first, len(counted.releases)-1)]
	}
	return ""
}

// SymbolDepends is LibraryDepends with the minimum version that the given symbol versions need, if
// that is known. It also returns the symbol version that sets this minimum.
func (s *Suite) SymbolDepends(soname string, symbolVersions []string) (relation, newest string) {
	relation, _ = s.LibraryDepends(soname)
	packages := s.universe.Named(relation)
	if len(packages) == 0 {
		return relation, ""
	}
	var bound string
	for _, symbolVersion := range symbolVersions {
		if release := firstRelease(relation, symbolVersion); release != "" && (bound == "" || control.CompareVersions(release, bound) > 0) {
			bound, newest = release, symbolVersion
		}
	}
	if bound == "" {
		return relation, ""
	}
	version := packages[0].Version
	epoch := version[:strings.Index(version, ":")+1]
	return relation + " (>= " + epoch + bound + ")", newest
}

func (p *prover) checkSymbols(ctx context.Context) error {
	for _, m := range p.members {
		l := p.loaderFor(m)
		for _, file := range m.Files {
			for _, needed := range file.Needed {
				versions, library := file.Versions[needed], l.find(ctx, file, needed)
				if len(versions) == 0 || !library.found || plaintext.MatchAny(m.External, needed) {
					continue
				}
				p.check.Cases++
				missing, holder := "", "Debian's"
				if library.ours != nil {
					missing, holder = elfinfo.MissingVersion(library.ours.Defines, versions), "that of "+library.ours.owner.name()
				} else if relation, newest := p.suite.SymbolDepends(needed, versions); !p.suite.Satisfies(relation) {
					missing = newest
				}
				if missing != "" {
					p.report(m.name(), "%s of %s needs %s of %s, which %s lacks; leave the package out with --exclude", file.Path, m.name(), missing, needed, holder)
				}
			}
		}
		if l.err != nil {
			return l.err
		}
	}
	return nil
}
