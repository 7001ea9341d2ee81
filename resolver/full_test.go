//go:build full

package resolver_test

import (
	"testing"

	"mofedeb/internal/debian/debindex"
)

// Trixie goes without Contents: caching mirrors are known to serve those of an earlier point release.
func TestOtherRealSuites(t *testing.T) {
	for _, test := range []struct {
		source debindex.Options
		number string
	}{
		{debindex.Options{Suite: "bookworm", Architecture: "arm64"}, "12"},
		{debindex.Options{Suite: "trixie", Architecture: "amd64", NoContents: true}, "13"},
		{debindex.Options{Suite: "trixie", Architecture: "arm64", NoContents: true}, "13"},
	} {
		t.Run(test.source.Suite+"-"+test.source.Architecture, func(t *testing.T) { checkRealSuite(t, test.source, test.number) })
	}
}
