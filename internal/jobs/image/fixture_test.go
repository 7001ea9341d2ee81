package image_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"mofedeb/aptrepo"
	"mofedeb/internal/codec"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/jobs/image"
	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/pgptest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/vendortree"
)

// A world is a miniature Debian, a base made from an older state of it by dpkg, and a repository with two releases.
type world struct {
	t      *testing.T
	mirror *bundletest.Site
	root   string // the base, unpacked
	opts   image.Options
}

func newWorld(t *testing.T) *world {
	testenv.NeedRoot(t)
	w := &world{t: t, mirror: bundletest.NewSite(t)}
	w.makeBase()
	w.makeDebian()
	repo := repotest.New(t)
	for _, version := range []string{"24.04-1", "24.10-1"} {
		_, err := repo.TryAdd(repotest.Build(version), func(b aptrepo.Build, content *aptrepo.Content) {
			ours := version + "+mofedeb" + b.Revision
			content.Packages = []aptrepo.Package{
				repotest.Deb(t, "mofed-all-user-only", ours, "all", "mofed-tool (= "+ours+")", "usr/share/doc/mofed/README", version),
				repotest.Deb(t, "mofed-tool", ours, "amd64", "libnl, libtiny", "opt/mofed/bin/tool", version),
				repotest.Deb(t, "mofed-secret", ours, "amd64", "", "opt/mellanox/secret", version),
				repotest.Deb(t, "mofed-hostile", ours, "amd64", "libhostile", "opt/mofed/bin/hostile", version),
				repotest.Deb(t, "mofed-env", ours, "all", "", "usr/lib/mofed/env.sh", version),
			}
			content.Packages[2].Redistributable = false
		})
		repotest.Check(t, err)
	}
	w.opts.Repository = repo.Dir
	return w
}

func (w *world) deb(fields string, files ...deb.File) string {
	return debtest.Write(w.t, w.t.TempDir(), fields+"\nArchitecture: amd64", files...)
}

func (w *world) makeBase() {
	w.root = bundletest.Dir(w.t, vendortree.Tree{
		"usr/lib/os-release": {Data: []byte("ID=debian\nVERSION_CODENAME=bookworm\n")},
		"etc/os-release":     {Link: "../usr/lib/os-release"},
		"lib":                {Link: "usr/lib"},
		"var/lib/dpkg/arch":  {Data: []byte("amd64\n")},
	})
	dpkg(w.t, w.root, "--install",
		w.deb("Package: dpkg\nVersion: 1"),
		w.deb("Package: libtiny\nVersion: 1", debtest.Text("/lib/libtiny.so.1", "tiny 1")),
		w.deb("Package: libc\nVersion: 1\nMulti-Arch: same",
			debtest.Text("/lib/libc.so", "libc 1"), debtest.Text("/lib/libc-1.so", "only in 1"), debtest.Text("/etc/libc.conf", "shipped")))
	repotest.Check(w.t, os.WriteFile(w.root+"/etc/libc.conf", []byte("edited"), 0o644))
	repotest.Check(w.t, os.Chmod(w.root+"/usr/lib", 0o751))
	base := filepath.Join(w.t.TempDir(), "base.tar.gz")
	testenv.Run(w.t, "tar", "-C", w.root, "-czf", base, ".")
	w.opts.Base = location(w.t, base)
}

func (w *world) makeDebian() {
	scripted := debtest.Spec(w.t, "Package: libnl\nVersion: 1\nArchitecture: amd64\nDepends: libc (>= 2)",
		debtest.Text("/lib/libnl.so.1", "nl"), deb.File{Path: "/lib/libnl.so", Kind: deb.HardLink, Link: "/lib/libnl.so.1"}, debtest.Text("/etc/nl.conf", "nl"))
	scripted.Members = map[string][]byte{"postinst": []byte("#!/bin/sh\necho \"$1 from '$2'\" >\"$DPKG_ROOT/configured\"\n")}
	flat, err := vendortree.Release{Debs: []string{
		debtest.Save(w.t, w.t.TempDir(), scripted),
		w.deb("Package: libtiny\nVersion: 2", debtest.Text("/lib/libtiny.so.1", "tiny 2")),
		w.deb("Package: libc\nVersion: 2\nMulti-Arch: same", debtest.Text("/lib/libc.so", "libc 2"), debtest.Text("/etc/libc.conf", "shipped")),
		w.deb("Package: libhostile\nVersion: 1\nConflicts: libtiny"),
	}}.Flat("pool/")
	repotest.Check(w.t, err)
	key, packages := pgptest.NewKey(w.t), bundletest.Compress(w.t, codec.Gzip, flat["Packages"].Data)
	flat["dists/bookworm/main/binary-amd64/Packages.gz"] = vendortree.File{Data: packages}
	flat["dists/bookworm/InRelease"] = vendortree.File{Data: key.Clearsign(fmt.Appendf(nil,
		"Codename: bookworm\nVersion: 12.5\nDate: Sat, 10 Feb 2024 11:07:25 UTC\nSHA256:\n %x %d main/binary-amd64/Packages.gz\n", sha256.Sum256(packages), len(packages)))}
	w.opts.Debian = debindex.Options{Mirror: w.mirror.Add("debian", flat), Keyring: key.File, CacheDir: w.t.TempDir()}
}

func dpkg(t *testing.T, root string, args ...string) string {
	t.Helper()
	return testenv.Run(t, "dpkg", append([]string{"--root=" + root, "--log=/dev/null", "--force-script-chrootless", "--force-architecture"}, args...)...)
}

func location(t *testing.T, text string) image.Location {
	t.Helper()
	l, err := image.ParseLocation(text)
	repotest.Check(t, err)
	return l
}

func (w *world) try(out string, edit func(*image.Options)) (*image.Result, error) {
	opts := w.opts
	opts.Out = location(w.t, out)
	if edit != nil {
		edit(&opts)
	}
	return image.Build(w.t.Context(), opts)
}

func (w *world) build(out string, edit func(*image.Options)) *image.Result {
	w.t.Helper()
	result, err := w.try(out, edit)
	repotest.Check(w.t, err)
	return result
}

// unpack flattens a saved image into a new directory.
func unpack(t *testing.T, archive string) (string, *v1.ConfigFile) {
	img, err := tarball.ImageFromPath(archive, nil)
	repotest.Check(t, err)
	config, err := img.ConfigFile()
	repotest.Check(t, err)
	flat, err := io.ReadAll(mutate.Extract(img))
	repotest.Check(t, err)
	root := t.TempDir()
	testenv.Run(t, "tar", "-C", root, "-xf", bundletest.File(t, "flat.tar", flat))
	return root, config
}
