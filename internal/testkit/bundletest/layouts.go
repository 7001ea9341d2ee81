// Package bundletest wraps packages into each of the vendor's layouts and file formats, signed or not.
package bundletest

import (
	"maps"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/testkit/pgptest"
	"mofedeb/internal/testkit/vendortree"
)

// A Fixture is a release to lay out. Change the fields of Release before calling a method.
type Fixture struct {
	vendortree.Release
	t   testing.TB
	key *pgptest.Key
}

// New returns an unsigned MLNX_OFED 24.04-0.6.6.0 for Debian 12 on amd64.
func New(t testing.TB, debs ...string) Fixture {
	return Fixture{t: t, Release: vendortree.Release{Version: "24.04-0.6.6.0", Distribution: "debian12.1", Machine: "x86_64", Debs: debs}}
}

// Signed returns the fixture signed with key, which it also ships. Pass key.File as a vendor key to trust it.
func (f Fixture) Signed(key *pgptest.Key) Fixture {
	f.key, f.Sign, f.Key = key, key.Detach, key.Public
	return f
}

// Tarball writes the 24.04 layout as a .tgz with the vendor's name, and returns its path.
func (f Fixture) Tarball() string {
	return File(f.t, f.Name()+".tgz", Tgz(f.t, f.MOFED().Under(f.Name())))
}

// MOFED returns the 24.04 layout, without the top directory.
func (f Fixture) MOFED() vendortree.Tree {
	tree, err := f.Release.MOFED()
	check(f.t, err)
	return tree
}

// Flat returns an online repository, with its key.
func (f Fixture) Flat() vendortree.Tree {
	tree := f.flat("./")
	if f.Key != nil {
		tree["doca_keyring.gpg"] = vendortree.File{Data: f.Key}
	}
	return tree
}

// MOFED49 returns the 4.9 layout. The first package is a symlink into COMMON, and the legacy packages make up the two repositories to be ignored.
func (f Fixture) MOFED49(legacy ...string) vendortree.Tree {
	tree, other := f.Markers(), f
	other.Debs = legacy
	maps.Copy(tree, f.flat("./").Under("DEBS/UPSTREAM_LIBS"))
	maps.Copy(tree, other.flat("./").Under("DEBS/MLNX_LIBS"))
	maps.Copy(tree, other.flat("./").Under("DEBS_UPSTREAM_LIBS"))
	shared := filepath.Base(f.Debs[0])
	tree["DEBS/COMMON/"+shared] = vendortree.File{Source: f.Debs[0]}
	tree["DEBS/UPSTREAM_LIBS/"+shared] = vendortree.File{Link: "../COMMON/" + shared}
	return tree
}

// DOCAHost returns the payload of a doca-host package of a version such as 2.9.3-021000-24.10-debian125.
// 2.x has an InRelease in repo/main, and 3.x a detached signature in repo.
func (f Fixture) DOCAHost(version string) vendortree.Tree {
	repo := path.Join("usr/share", "doca-host-"+version, "repo")
	var tree vendortree.Tree
	if strings.HasPrefix(version, "2.") {
		tree = f.flat("../pool/").Under(repo + "/main")
		if f.key != nil {
			tree[repo+"/main/InRelease"] = vendortree.File{Data: f.key.Clearsign(tree[repo+"/main/Release"].Data)}
			delete(tree, repo+"/main/Release.gpg")
		}
	} else {
		tree = f.flat("pool/").Under(repo)
	}
	if f.Key != nil {
		tree[repo+"/doca_keyring.gpg"] = vendortree.File{Data: f.Key}
	}
	return tree
}

func (f Fixture) flat(prefix string) vendortree.Tree {
	tree, err := f.Release.Flat(prefix)
	check(f.t, err)
	return tree
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
