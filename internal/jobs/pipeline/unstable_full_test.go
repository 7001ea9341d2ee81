//go:build full

package pipeline_test

import (
	"strings"
	"testing"

	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/sourcetest"
	"mofedeb/internal/testkit/testenv"
)

// Left alone, sid's dpkg would refuse the sample's Maintainer field, and its gcc the code, as they do those of the vendor's UCX.
func TestASourceCompilesForSid(t *testing.T) {
	options := sampletest.Options(t)
	options.Bundle, _ = sourcetest.Write(t, t.TempDir())
	options.Debian.Suite, options.Compile.Only = "sid", []string{"umad"}
	var built []string
	for _, p := range mustBuild(t, options).Packages {
		built = append(built, p.Name+" "+p.Version)
	}
	testenv.Contains(t, strings.Join(built, "\n"), "mofed-libibumad3 1.0+ofed24.10.0.0.1.0-1+mofedeb1~sid")
}
