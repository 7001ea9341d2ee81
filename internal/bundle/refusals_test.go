package bundle_test

import (
	"bytes"
	"maps"
	"math/rand/v2"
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

// wantRefusal checks for one line with a cause and a remedy, and that nothing is left in the work directory.
func wantRefusal(t *testing.T, location string, opts bundle.Options, words ...string) {
	t.Helper()
	work := t.TempDir()
	t.Setenv("TMPDIR", work)
	b, err := bundle.Open(t.Context(), location, opts)
	if err == nil {
		b.Close()
		t.Fatalf("accepted; want %q", words)
	}
	for _, word := range append(words, "; ") {
		if !strings.Contains(err.Error(), word) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %q, want one line with %q", err, word)
		}
	}
	if left, _ := os.ReadDir(work); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestBadFiles(t *testing.T) {
	debs := threeDebs(t)
	f := bundletest.New(t, debs...)
	tar, tgz := bundletest.Tar(t, f.MOFED()), bundletest.Tgz(t, f.MOFED())
	flipped := slices.Clone(tgz)
	flipped[len(flipped)-6] ^= 1
	nested := tar
	for range 9 {
		nested = bundletest.Compress(t, codec.Gzip, nested)
	}
	twice := f.MOFED().Under("a")
	maps.Copy(twice, f.MOFED().Under("b"))
	ubuntu, arm, power := f, bundletest.New(t, bundletest.Deb(t, "ucx", "1", "arm64")), bundletest.New(t, bundletest.Deb(t, "ucx", "1", "ppc64el"))
	ubuntu.Distribution = "ubuntu22.04"
	half := func(data []byte) []byte { return data[:len(data)/2] }
	tree := func(name string, data []byte) []byte { return bundletest.Tgz(t, vendortree.Tree{name: {Data: data}}) }

	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"empty":                {nil, "is empty"},
		"half a tarball":       {half(tgz), "is truncated"},
		"no gzip trailer":      {tgz[:len(tgz)-4], "is truncated"},
		"cut between entries":  {tar[:len(tar)-1024], "is truncated"},
		"half an xz":           {half(bundletest.Compress(t, codec.XZ, tar)), "is truncated"},
		"half a zstd":          {half(bundletest.Compress(t, codec.Zstd, tar)), "is truncated"},
		"half a zip":           {half(bundletest.Zip(t, f.MOFED())), "is truncated"},
		"half an ISO":          {half(bundletest.ISO(t, f.MOFED())), "is truncated"},
		"half a doca-host":     {half(f.DOCAHostDeb("3.2.2-035000-25.10-debian12")), "is truncated"},
		"wrong gzip checksum":  {flipped, "is damaged"},
		"licence page":         {[]byte("\ufeff\n<!DOCTYPE html><title>EULA</title>"), "licence page"},
		"gzipped licence page": {bundletest.Compress(t, codec.Gzip, []byte("<html>")), "licence page"},
		"LFS pointer":          {[]byte("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull"},
		"text":                 {[]byte("hello"), "is not a tarball"},
		"RPM":                  {[]byte("\xed\xab\xee\xdb\x03"), "is an RPM package"},
		"RPM bundle":           {tree("RPMS/ucx.rpm", []byte("\xed\xab\xee\xdb")), "holds RPM packages"},
		"no packages":          {tree("README", []byte("hello")), "holds no Debian packages"},
		"single package":       {read(t, debs[2]), "single package ucx"},
		"broken package":       {tree("ucx_1_amd64.deb", half(read(t, debs[2]))), "ucx_1_amd64.deb, which is not a valid package"},
		"two bundles":          {bundletest.Tgz(t, twice), "more than one bundle (a and b)"},
		"Ubuntu":               {read(t, ubuntu.Tarball()), "made for ubuntu22.04, not for Debian bookworm; download the one for debian12, or pass --allow-foreign"},
		"Debian 13":            {f.DOCAHostDeb("3.2.2-035000-25.10-debian13"), "made for debian13"},
		"arm64":                {read(t, arm.Tarball()), "arm64 architecture, not amd64"},
		"parent path":          {tree("../../escape", nil), "points outside"},
		"Windows parent path":  {bundletest.Zip(t, vendortree.Tree{`a\..\..\escape`: {}}), "points outside"},
		"absolute path":        {tree("/tmp/escape", nil), "points outside"},
		"newline in a name":    {tree("a\nb", nil), "impossible name"},
		"nested deep":          {nested, "layers deep"},
	} {
		t.Run(name, func(t *testing.T) {
			wantRefusal(t, bundletest.File(t, "bundle.tgz", c.data), bundle.Options{Suite: "bookworm", Architecture: "amd64"}, c.want)
		})
	}
	wantRefusal(t, plainDir(t, debs[0], bundletest.Deb(t, "doca-host", "3.2.2", "amd64")), bundle.Options{}, "give that file alone")
	wantRefusal(t, "ftp://user:secret@127.0.0.1/a.tgz", bundle.Options{}, "ftp://127.0.0.1/a.tgz is not an http")
	wantRefusal(t, power.Tarball(), bundle.Options{}, "ppc64el architecture, which is not supported")
	wantRefusal(t, t.TempDir()+"/absent", bundle.Options{}, "does not exist")
	wantRefusal(t, f.Tarball(), bundle.Options{SHA256: digest(nil)}, "correct --sha256")
	wantRefusal(t, f.Tarball(), bundle.Options{Exclude: []string{"["}}, "not a valid glob")
	wantRefusal(t, f.Tarball(), bundle.Options{Exclude: []string{"*"}}, "no packages left")
	wantWarning(t, open(t, ubuntu.Tarball(), bundle.Options{Suite: "bookworm", AllowForeign: true}), "made for ubuntu22.04")
}

func TestEveryChangedAndMissingPackageIsNamedAndCanBeExcluded(t *testing.T) {
	debs, key := threeDebs(t), pgptest.NewKey(t)
	tree := bundletest.New(t, debs...).Signed(key).Flat()
	changed, missing := filepath.Base(debs[1]), filepath.Base(debs[2])
	data := read(t, debs[1])
	data[len(data)-9] ^= 1
	tree[changed] = vendortree.File{Data: data}
	delete(tree, missing)
	tree["smuggled_1_all.deb"] = vendortree.File{Source: bundletest.Deb(t, "smuggled-into-a-signed-bundle-by-someone", "1", "all")}

	dir := bundletest.Dir(t, tree)
	opts := bundle.Options{VendorKeys: []string{key.File}}
	for _, location := range []string{dir, bundletest.NewSite(t).Add("repo", tree)} {
		wantRefusal(t, location, opts, "mismatch in "+changed, "missing "+missing, "--exclude opensm --exclude ucx")
		excluding := opts
		excluding.Exclude = []string{"open*", "ucx"}
		b := open(t, location, excluding)
		wantDebs(t, b, debs[0])
		if !slices.Equal(b.Excluded, []string{"opensm", "ucx"}) {
			t.Errorf("excluded %v", b.Excluded)
		}
		if location == dir {
			wantWarning(t, b, "smuggled_1_all.deb is not in the signed index")
		}
	}
}

func TestEachLinkOfTheSignatureChain(t *testing.T) {
	key := pgptest.NewKey(t)
	f := bundletest.New(t, threeDebs(t)...).Signed(key)
	pinned := bundle.Options{}.Pinning(key.Fingerprint)
	edited := func(name string, edit func([]byte) []byte) string {
		tree := f.MOFED()
		if data := tree[name].Data; edit == nil {
			delete(tree, name)
		} else {
			tree[name] = vendortree.File{Data: edit(data)}
		}
		return bundletest.Dir(t, tree)
	}
	lengthen := func(data []byte) []byte { return append(data, "X: y\n"...) }

	wantRefusal(t, f.Tarball(), bundle.Options{}, "unknown key ("+key.Fingerprint+")", "--vendor-key")
	wantRefusal(t, edited("RPM-GPG-KEY-Mellanox", nil), pinned, "which does not come with it")
	wantRefusal(t, edited("DEBS/Release", lengthen), pinned, "bad signature")
	wantRefusal(t, edited("DEBS/Release", nil), pinned, "Release file that Release.gpg signs is missing")
	wantRefusal(t, edited("DEBS/Release.gpg", func([]byte) []byte { return nil }), pinned, "fails its signature check")
	wantRefusal(t, edited("DEBS/Packages", lengthen), pinned, "does not match its signed Release")
	wantRefusal(t, edited("DEBS/Packages", nil), pinned, "lacks the Packages index")

	tarball := f.Tarball()
	if b := open(t, tarball, bundle.Options{SHA256: strings.ToUpper(digest(read(t, tarball)))}); b.Signed {
		t.Error("a checksum made an unknown key's signature count")
	}
}

// Damage anywhere in a signed bundle is either refused or harmless.
func TestRandomDamageNeverGivesOtherPackages(t *testing.T) {
	debs, key := threeDebs(t), pgptest.NewKey(t)
	tar := bundletest.Tar(t, bundletest.New(t, debs...).Signed(key).MOFED())
	random := rand.New(rand.NewPCG(1, 2))
	refused := 0
	for range 200 {
		damaged := bytes.Clone(tar)
		damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
		if random.IntN(4) == 0 {
			damaged = damaged[:random.IntN(len(damaged))]
		}
		b, err := bundle.Open(t.Context(), bundletest.File(t, "a.tar", damaged), bundle.Options{VendorKeys: []string{key.File}})
		if err != nil {
			refused++
			continue
		}
		wantDebs(t, b, debs...)
		b.Close()
	}
	if refused < 50 {
		t.Errorf("only %d of 200 were refused", refused)
	}
}

func FuzzOpen(f *testing.F) {
	fixture := bundletest.New(f, threeDebs(f)...)
	f.Add(bundletest.Tar(f, fixture.MOFED()))
	f.Add(bundletest.Zip(f, fixture.MOFED()))
	f.Add(fixture.DOCAHostDeb("3.2.2-035000-25.10-debian13"))
	f.Fuzz(func(t *testing.T, data []byte) {
		input := bundletest.File(t, "input", data)
		t.Setenv("TMPDIR", filepath.Dir(input))
		b, err := bundle.Open(t.Context(), input, bundle.Options{})
		if err == nil {
			for _, d := range b.Debs {
				if strings.ContainsAny(b.Version+d.Name+d.Version+d.Architecture, "/ \n'\"$`<") {
					t.Errorf("accepted %+v of %q", d, b.Version)
				}
			}
			b.Close()
		} else if strings.Contains(err.Error(), "\n") {
			t.Errorf("more than a line: %q", err)
		}
		if entries, _ := os.ReadDir(filepath.Dir(input)); len(entries) != 1 {
			t.Errorf("left %v", entries)
		}
	})
}
