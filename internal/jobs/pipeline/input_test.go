package pipeline

import (
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/bundle"
	"mofedeb/internal/jobs/manifest"
)

func TestASignatureCoversOnlyItsOwnBundle(t *testing.T) {
	opened := []*bundle.Bundle{{SHA256: "s", Sources: []string{"a.tar.gz"}}, {SHA256: "b", Signed: true, Signer: "KEY", Debs: []bundle.Deb{{Name: "a"}}}}
	if release, err := join(opened); err != nil || release.Signed || release.Signer != "" {
		t.Errorf("%+v, %v", release, err)
	}
	want := []manifest.Bundle{{Kind: "binary", SHA256: "b", Signed: true, Signer: "KEY"}, {Kind: "source", SHA256: "s"}}
	if got := (input{opened: opened}).bundles(); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestTheArchiveLayoutNeedsLintian(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	var options Options
	options.Repack.Prefix = "/usr/lib/mofed"
	if _, err := options.read(t.Context()); err == nil || !strings.Contains(err.Error(), "apt-get install lintian") {
		t.Errorf("got %v", err)
	}
}
