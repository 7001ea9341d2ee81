package bundle_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/bundle"
	"mofedeb/internal/codec"
	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/pgptest"
	"mofedeb/internal/testkit/vendortree"
)

func threeDebs(t testing.TB) []string {
	return []string{
		bundletest.Deb(t, "ofed-scripts", "24.04.OFED.24.04.0.6.6-1", "all"),
		bundletest.Deb(t, "opensm", "5.19.0-0.1.2404066", "amd64"),
		bundletest.Deb(t, "ucx", "1.17.0-1.2404066", "amd64"),
	}
}

func open(t *testing.T, location string, opts bundle.Options) *bundle.Bundle {
	t.Helper()
	b, err := bundle.Open(t.Context(), location, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.Close() })
	return b
}

func read(t testing.TB, file string) []byte {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func wantDebs(t *testing.T, b *bundle.Bundle, files ...string) {
	t.Helper()
	if len(b.Debs) != len(files) {
		t.Fatalf("got %v, want %v", b.Debs, files)
	}
	for i, d := range b.Debs {
		want := read(t, files[i])
		if name := d.Name + "_" + d.Version + "_" + d.Architecture + ".deb"; name != filepath.Base(files[i]) ||
			!bytes.Equal(read(t, d.Path), want) || d.SHA256 != digest(want) || d.Size != int64(len(want)) {
			t.Errorf("got %+v, want %s", d, files[i])
		}
	}
}

func wantWarning(t *testing.T, b *bundle.Bundle, text string) {
	t.Helper()
	if !slices.ContainsFunc(b.Warnings, func(w string) bool { return strings.Contains(w, text) }) {
		t.Errorf("no warning of %q in %q", text, b.Warnings)
	}
}

func TestEveryFormGivesTheSamePackages(t *testing.T) {
	debs, key := threeDebs(t), pgptest.NewKey(t)
	legacy := bundletest.Deb(t, "libmlx4", "41-1", "amd64")
	for _, signed := range []bool{true, false} {
		f := bundletest.New(t, debs...)
		if signed {
			f = f.Signed(key)
		}
		bare, old := f.MOFED(), f.MOFED49(legacy)
		top := bare.Under(f.Name())
		tar, tgz := bundletest.Tar(t, top), bundletest.Tgz(t, top)
		locations := map[string]string{
			"directory":        bundletest.Dir(t, bare),
			"parent directory": bundletest.Dir(t, top),
			"DEBS alone":       bundletest.Dir(t, bare) + "/DEBS",
			"4.9 directory":    bundletest.Dir(t, old),
			"4.9 repository":   bundletest.Dir(t, old) + "/DEBS/UPSTREAM_LIBS",
			"macOS directory":  bundletest.Dir(t, bundletest.ViaMacOS(top)),
			"file URL":         "file://" + f.Tarball(),
		}
		for form, data := range map[string][]byte{
			"tgz":                  tgz,
			"gunzipped":            tar,
			"gzipped twice":        bundletest.Compress(t, codec.Gzip, tgz),
			"xz":                   bundletest.Compress(t, codec.XZ, tar),
			"zstd":                 bundletest.Compress(t, codec.Zstd, tar),
			"no top directory":     bundletest.Tgz(t, bare),
			"4.9":                  bundletest.Tgz(t, old.Under(f.Name())),
			"ISO":                  bundletest.ISO(t, old, "-joliet", "on"),
			"ISO with only Joliet": bundletest.ISO(t, bare, "-joliet", "on", "-rockridge", "off"),
			"gzipped ISO":          bundletest.Compress(t, codec.Gzip, bundletest.ISO(t, bare)),
			"macOS tarball":        bundletest.Tgz(t, bundletest.ViaMacOS(top)),
			"Windows zip":          bundletest.Zip(t, bundletest.ViaWindows(old.Under(f.Name()))),
			"tgz in a Finder zip":  bundletest.Zip(t, bundletest.ViaMacOS(vendortree.Tree{"a.tgz": {Data: tgz}})),
			"doca-host 2":          f.DOCAHostDeb("2.7.0-209000-24.04-debian121"),
			"doca-host 3":          f.DOCAHostDeb("3.2.2-035000-25.10-debian12"),
		} {
			locations[form] = bundletest.File(t, "download (1).html", data)
		}
		for form, location := range locations {
			t.Run(fmt.Sprint(form, ", signed ", signed), func(t *testing.T) {
				b := open(t, location, bundle.Options{Suite: "bookworm"}.Pinning(key.Fingerprint))
				wantDebs(t, b, debs...)
				if version, _, _ := strings.Cut(b.Version, "+doca"); version != "24.04-0.6.6.0" || b.Series != "24.04" || b.Architecture != "amd64" {
					t.Errorf("release %s of series %s for %s", b.Version, b.Series, b.Architecture)
				}
				if b.Signed != signed || signed && (b.Signer != key.Fingerprint || len(b.Warnings) > 0) {
					t.Errorf("signed %v by %q, with warnings %q", b.Signed, b.Signer, b.Warnings)
				}
				if !signed {
					wantWarning(t, b, "unsigned")
				}
			})
		}
	}
}

func TestAnISOWithoutLongNamesIsReadByContent(t *testing.T) {
	debs := threeDebs(t)
	image := bundletest.ISO(t, bundletest.New(t, debs...).MOFED(), "-rockridge", "off")
	b := open(t, bundletest.File(t, "a.iso", image), bundle.Options{})
	wantDebs(t, b, debs...)
	if b.Distribution != "debian12.1" {
		t.Errorf("made for %q", b.Distribution)
	}
}

func plainDir(t *testing.T, debs ...string) string {
	tree := vendortree.Tree{}
	for i, file := range debs {
		tree[fmt.Sprint(i, "/", filepath.Base(file))] = vendortree.File{Source: file}
	}
	return bundletest.Dir(t, tree)
}

func TestAPlainDirectoryIsNamedAfterItsPackages(t *testing.T) {
	for want, packages := range map[string][]string{
		"24.10-1.1.4.0.105 24.10":                        {"mlnx-ofed-all", "24.10-1.1.4.0.105", "ofed-scripts", "24.10.OFED.24.10.1.1.4-1"},
		"24.10-2.1.8.0 24.10":                            {"mlnx-ofed-kernel-dkms", "24.10.OFED.24.10.2.1.8.1-1", "knem", "1.1.4-OFED.23.10.0.2.1.1"},
		"24.04-0.6.6.0 24.04":                            {"opensm", "5.19.0-0.1.2404066"},
		"25.10-2.4.1.0+doca3.2.2.035000 25.10":           {"doca-ofed", "3.2.2-035000", "ofed-scripts", "25.10.OFED.25.10.2.4.1-1"},
		"25.01-0+doca2.10.0.093000 25.01":                {"doca-all", "2.10.0-093000"},
		"0-" + digest([]byte("ucx=1.0"))[:12] + " local": {"ucx", "1.0"},
	} {
		debs := []string{}
		for pair := range slices.Chunk(packages, 2) {
			debs = append(debs, bundletest.Deb(t, pair[0], pair[1], "amd64"))
		}
		opts := bundle.Options{}
		if len(debs) > 1 {
			opts.Exclude = packages[:1]
		}
		if b := open(t, plainDir(t, debs...), opts); b.Version+" "+b.Series != want {
			t.Errorf("%v is %s %s, want %s", packages, b.Version, b.Series, want)
		}
	}
}

func TestADirectoryIsNotCopiedAndKeepsTheNewestOfTwoVersions(t *testing.T) {
	newer, work := bundletest.Deb(t, "ucx", "1.10", "amd64"), t.TempDir()
	dir := plainDir(t, bundletest.Deb(t, "ucx", "1.9", "amd64"), newer, newer)
	t.Setenv("TMPDIR", work)
	b := open(t, dir, bundle.Options{Exclude: []string{"typo*"}})
	wantDebs(t, b, newer)
	wantWarning(t, b, "using 1.10 and leaving out 1.9")
	wantWarning(t, b, "--exclude typo* matches no package")
	if copies, _ := os.ReadDir(work); len(copies) > 0 || !strings.HasPrefix(b.Debs[0].Path, dir) {
		t.Errorf("copied to %v, %s", copies, b.Debs[0].Path)
	}
}

func TestSourceBundles(t *testing.T) {
	source := bundletest.Tgz(t, vendortree.Tree{
		"SOURCES/ucx_1.17.0.orig.tar.gz":                                {Data: []byte("ucx")},
		"SOURCES/knem_1.1.4.orig.tar.gz":                                {Data: []byte("knem")},
		"SOURCES/mlnx-ofed-kernel_24.04.OFED.24.04.0.6.6.1.orig.tar.gz": {Data: []byte("kernel")},
	})
	b := open(t, bundletest.File(t, "sources.tgz", source), bundle.Options{Suite: "trixie", Exclude: []string{"knem"}})
	if b.Version != "24.04-0.6.6.0" || len(b.Debs) > 0 || len(b.Sources) != 2 || !slices.Equal(b.Excluded, []string{"knem"}) ||
		filepath.Base(b.Sources[1]) != "ucx_1.17.0.orig.tar.gz" || string(read(t, b.Sources[1])) != "ucx" {
		t.Errorf("got %+v", b)
	}
}
