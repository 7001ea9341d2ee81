//go:build full

package resolver_test

import (
	"testing"

	"mofedeb/resolver"
)

// Trixie goes without Contents: caching mirrors are known to serve those of an earlier point release.
func TestOtherRealSuites(t *testing.T) {
	for _, test := range []struct {
		source resolver.Source
		number string
	}{
		{resolver.Source{Suite: "bookworm", Architecture: "arm64"}, "12"},
		{resolver.Source{Suite: "trixie", Architecture: "amd64", NoContents: true}, "13"},
		{resolver.Source{Suite: "trixie", Architecture: "arm64", NoContents: true}, "13"},
	} {
		t.Run(test.source.Suite+"-"+test.source.Architecture, func(t *testing.T) { checkRealSuite(t, test.source, test.number) })
	}
}
