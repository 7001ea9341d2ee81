//go:build full

package pipeline_test

import (
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/jobs/sourcepkg"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testroot"
)

func TestSourcePackagesGiveThePublishedDebs(t *testing.T) {
	testenv.Need(t, "dpkg-source", "dput")
	options := sampletest.Options(t)
	options.Sources, options.Tool.Executable = true, testexe.Path(t)
	result := mustBuild(t, options)

	t.Run("every package", func(t *testing.T) {
		all, _ := filepath.Glob(filepath.Join(options.Out, "pool/*/*/*.dsc"))
		if want := len(result.Packages) + len([]string{"mofedeb", "mofed-archive-keyring"}); len(all) != want {
			t.Errorf("%d source packages for %d packages", len(all), want)
		}
		for _, dsc := range all {
			tree := filepath.Join(t.TempDir(), "tree")
			testenv.Run(t, "dpkg-source", "-x", dsc, tree)
			if rebuilt, err := sourcepkg.Rebuild(t.Context(), tree, t.TempDir(), ""); err != nil || !rebuilt[0].Identical {
				t.Errorf("%s: %+v, %v", filepath.Base(dsc), rebuilt, err)
			}
		}
	})

	t.Run("with Debian's tools", func(t *testing.T) {
		root := testroot.New(t, "bookworm", "build-essential", "fakeroot")
		subscribe(root, options.Out)
		root.Run(`
mkdir /sources /published
apt-get -qq build-dep mofed-libibverbs1
set -- mofed-libibverbs1 mofed-all mofed-env mofed-archive-keyring
cd /published
apt-get -qq download "$@"
cd /sources
apt-get -qq source "$@"
for tree in */; do (cd "$tree" && dpkg-buildpackage --no-sign); done
test -s mofed-libibverbs1-*/debian/watch
for deb in /published/*.deb; do cmp "$deb" "${deb##*/}"; done`)
	})

	t.Run("dput", func(t *testing.T) {
		changes, _ := filepath.Glob(filepath.Join(options.Out, "pool/mofed-ucx/*/*.changes"))
		incoming := t.TempDir()
		got := testenv.Run(t, "sh", "-ec", `
printf '[here]\nmethod = local\nfqdn = localhost\nincoming = %s\nallow_unsigned_uploads = 1\n' "$0" >"$0.cf"
dput --config "$0.cf" --no-upload-log here "$1" >/dev/null
ls "$0"`, incoming, strings.Join(changes, " "))
		testenv.Contains(t, got, ".changes", ".dsc", ".orig.tar.gz", ".debian.tar.gz", ".deb\n")
	})
}
