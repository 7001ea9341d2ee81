package compat

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/vendortree"
)

// Scripts read this JSON, so each released key has to stay, with its type.
func TestEachCommandKeepsItsReleasedJSON(t *testing.T) {
	recorded := os.Getenv("RECORD")
	d := newDesk(t, cmp.Or(recorded, testexe.Path(t)))
	registry := d.configureSync()

	d.json("inspect", 0, "inspect "+d.offer(first)+input)
	d.run(0, "build mofed:"+first+buildLine+" --url https://apt.example.org/mofed --keep 2")
	d.json("build", 0, "build "+d.offer(second)+buildLine+" --sources")
	d.readRepository()
	d.json("repo-verify", 0, "repo verify repository")
	d.json("check", 0, "check repository --with openmpi-bin --release "+second)
	d.json("publish", 0, "publish repository oci://"+registry+"/apt --plain-http --allow-non-redistributable")
	d.json("repo-pull", 0, "repo pull pulled oci://"+registry+"/apt --plain-http")
	d.json("sync", 0, "sync --config sync.yaml --plain-http")

	d.unpackSource("mofed-env")
	d.unpackSource("mofed-fabric-agent")
	d.unpackSource("mofed-ibverbs-utils")
	d.json("rebuild", 0, "rebuild source/mofed-fabric-agent --out .")

	d.write("base.tgz", bundletest.Tgz(t, vendortree.Tree{
		"etc/os-release":      {Data: []byte("ID=debian\nVERSION_CODENAME=bookworm\n")},
		"var/lib/dpkg/status": {Data: []byte("Package: dpkg\nStatus: install ok installed\nVersion: 1.21.22\nArchitecture: amd64\n")},
	}))
	d.json("image", 0, "image repository --base base.tgz --out image.tar --arch amd64 --package mofed-firmware")

	d.write("node/job.log", []byte("a:1:1 [0] NCCL INFO NCCL_IB_DISABLE set by environment to 1.\na:1:1 [0] NCCL INFO Using network Socket\n"))
	d.json("doctor", 1, "doctor --root node --nccl-log node/job.log")

	if recorded != "" {
		d.recordStored()
	}
	d.wantReleasedKeys()
}

func (d *desk) unpackSource(name string) {
	found, _ := filepath.Glob(d.path("repository/pool/*/*/" + name + "_*.dsc"))
	if len(found) != 1 {
		d.t.Fatalf("the sources of %s are %q", name, found)
	}
	repotest.Check(d.t, os.MkdirAll(d.path("source"), 0o755))
	testenv.Run(d.t, "dpkg-source", "--no-copy", "--extract", found[0], d.path("source/"+name))
}

func (d *desk) wantReleasedKeys() {
	for name, today := range d.printed {
		file := frozen + "/json/" + name + ".json"
		if os.Getenv("RECORD") != "" {
			write(d.t, file, today)
		}
		wantKeys(d.t, name, read(d.t, file), today)
	}
}

func (d *desk) recordStored() {
	for _, pattern := range []string{
		"repository/catalog.asc", "repository/releases/*/*/*.json", "repository/dists/bookworm/*/*/Packages", "repository/dists/bookworm/*/*/Sources",
		"sync.lock", "source/*/debian/mofedeb.json",
	} {
		files, _ := filepath.Glob(d.path(pattern))
		for _, file := range files {
			data := read(d.t, file)
			if bytes.Contains(data, []byte(d.dir)) {
				d.t.Errorf("%s names this machine's %s", file, d.dir)
			}
			write(d.t, frozen+strings.TrimPrefix(file, d.dir), data)
		}
	}
}
