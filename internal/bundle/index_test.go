package bundle

import (
	"strings"
	"testing"

	"mofedeb/internal/debian/control"
)

// Whatever an index says, what is taken from it is safe in a path or a script.
func FuzzParsePackages(f *testing.F) {
	entry := "Architecture: all\nFilename: ./a.deb\nSize: 1\nSHA256: " + strings.Repeat("ab", 32) + "\n\n"
	f.Add("Package: doca-ofed\nVersion: 3.2.2-035000\n"+entry+"Package: ofed-scripts\nVersion: 25.10.OFED.25.10.2.4.1-1\n"+entry, "24.04-0.6.6.0")
	f.Fuzz(func(t *testing.T, text, marker string) {
		debs, err := parsePackages([]byte(text))
		if err != nil {
			return
		}
		version, series := releaseVersion(debs, evidence{version: marker, names: []string{marker}})
		taken := version + series
		for _, d := range debs {
			taken += d.Name + d.Version + d.Architecture + d.SHA256
		}
		if err := control.CheckVersion(version); err != nil || strings.ContainsAny(taken, "/ \n'\"$`<") {
			t.Errorf("took %q; %v", taken, err)
		}
	})
}
