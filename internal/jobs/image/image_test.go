package image_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/jobs/image"
	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/vendortree"
)

func wantFiles(t *testing.T, root string, want map[string]string) {
	t.Helper()
	for name, content := range want {
		if got, err := os.ReadFile(root + name); string(got) != content || (err == nil) != (content != "") {
			t.Errorf("%s holds %q, want %q; %v", name, got, content, err)
		}
	}
}

func TestTheLayerIsWhatDpkgWouldHaveUnpacked(t *testing.T) {
	w, out := newWorld(t), filepath.Join(t.TempDir(), "out.tar")
	result := w.build(out, func(o *image.Options) { o.SetPath = true })
	got := fmt.Sprint(result.Release, result.Ours, result.Debian, result.Upgraded, result.Unconfigured)
	if want := "24.10-1[mofed-all-user-only mofed-tool] [libc libnl] [libc] [libnl mofed-all-user-only mofed-tool]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	root, config := unpack(t, out)
	wantFiles(t, root, map[string]string{
		"/opt/mofed/bin/tool":   "24.10-1",
		"/usr/lib/libnl.so":     "nl",
		"/usr/lib/libc.so":      "libc 2",
		"/usr/lib/libc-1.so":    "",
		"/usr/lib/libtiny.so.1": "tiny 1",
		"/etc/libc.conf":        "edited",
		"/configured":           "",
	})
	if target, _ := os.Readlink(root + "/lib"); target != "usr/lib" {
		t.Error("/lib is no longer a symlink")
	}
	if info, _ := os.Stat(root + "/usr/lib"); info.Mode().Perm() != fs.FileMode(0o751) {
		t.Errorf("/usr/lib became %s", info.Mode())
	}
	if !strings.HasPrefix(config.Config.Env[0], "PATH=/usr/lib/mofed/bin:") || config.Config.Labels["mofedeb.release"] != "24.10-1" || config.Architecture != "amd64" {
		t.Errorf("the configuration is %+v", config)
	}

	dpkg(t, root, "--configure", "-a")
	wantFiles(t, root, map[string]string{"/configured": "configure from ''\n"})
	if complaints := dpkg(t, root, "--audit") + dpkg(t, root, "--verify", "libnl", "mofed-tool"); strings.Contains(complaints, "libnl") || strings.Contains(complaints, "mofed") {
		t.Error(complaints)
	}
	dpkg(t, root, "--purge", "mofed-all-user-only", "mofed-tool", "libnl")
	wantFiles(t, root, map[string]string{"/opt/mofed/bin/tool": "", "/etc/nl.conf": "", "/usr/lib/libnl.so": "", "/lib/libc.so": "libc 2"})
}

func TestImagesGoToAndComeFromEveryKindOfPlace(t *testing.T) {
	w, dir := newWorld(t), t.TempDir()
	registry := strings.TrimPrefix(repotest.Registry(t), "http://") + "/mofed:old"
	older := func(o *image.Options) { o.Release = "24.04" }
	var digests []string
	for _, out := range []string{dir + "/old.tar", "oci:" + dir + "/layout:old", registry} {
		digests = append(digests, w.build(out, older).Digest)
	}
	if len(slices.Compact(slices.Clone(digests))) != 1 {
		t.Errorf("one input gave different images: %v", digests)
	}
	w.build("oci:"+dir+"/layout:other", nil)
	testenv.Run(t, "tar", "-C", dir+"/layout", "-cf", dir+"/layout.tar", ".")
	testenv.Run(t, "gzip", "-k", dir+"/old.tar")

	for _, base := range []string{dir + "/old.tar.gz", "oci:" + dir + "/layout:old", "docker-archive:" + dir + "/old.tar:mofed:24.04-1", "oci-archive:" + dir + "/layout.tar:old", registry} {
		result := w.build(dir+"/new.tar", func(o *image.Options) { o.Base = location(t, base) })
		if len(result.Debian) > 0 || len(result.Upgraded) != 2 {
			t.Errorf("on %s: %+v", base, result)
		}
		root, _ := unpack(t, dir+"/new.tar")
		wantFiles(t, root, map[string]string{"/opt/mofed/bin/tool": "24.10-1", "/usr/lib/libc-1.so": ""})
	}

	_, err := w.try(dir+"/new.tar", func(o *image.Options) { o.Base = location(t, dir+"/layout") })
	repotest.WantError(t, err, "2 of its 2 images")
	_, err = w.try(registry, func(o *image.Options) { o.Packages = []string{"mofed-secret"} })
	repotest.WantError(t, err, "mofed-secret may not be redistributed", "--allow-non-redistributable")
	w.build(registry, func(o *image.Options) { o.Packages, o.AllowNonRedistributable = []string{"mofed-secret"}, true })
}

func TestRefusalsWriteNothing(t *testing.T) {
	w, dir := newWorld(t), t.TempDir()
	baseOf := func(osRelease string) func(*image.Options) {
		file := bundletest.File(t, "base.tar", bundletest.Tar(t, vendortree.Tree{"etc/os-release": {Data: []byte(osRelease)}}))
		return func(o *image.Options) { o.Base = location(t, file) }
	}
	repotest.Check(t, os.Remove(w.mirror.Dir+"/debian/pool/libnl_1_amd64.deb"))
	for want, edit := range map[string]func(*image.Options){
		"use a base that has libc, libnl": nil,
		"conflicts with libtiny":          func(o *image.Options) { o.Packages = []string{"mofed-hostile"} },
		"has a package mofed-typo":        func(o *image.Options) { o.Packages = []string{"mofed-typo"} },
		"25.01":                           func(o *image.Options) { o.Release = "25.01" },
		"is for amd64, not arm64":         func(o *image.Options) { o.Architecture = "arm64" },
		`says "Ubuntu 24.04"`:             baseOf("ID=ubuntu\nPRETTY_NAME=\"Ubuntu 24.04\"\nVERSION_CODENAME=noble\n"),
		"it has no dpkg":                  baseOf("ID=debian\nVERSION_CODENAME=bookworm\n"),
	} {
		_, err := w.try(dir+"/out.tar", edit)
		repotest.WantError(t, err, want)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestAMistypedPathIsNotTakenForARegistry(t *testing.T) {
	for _, text := range []string{"out", "images/out", "./out.d/x", "../a/b", "/tmp/a.b/c", "name:tag", "oci://host.invalid/name"} {
		if l, err := image.ParseLocation(text); err == nil {
			t.Errorf("%s was read as %s", text, l)
		}
	}
	if l, err := image.ParseBase("debian:12"); err != nil || l.String() != "docker://debian:12" {
		t.Errorf("got %s, %v", l, err)
	}
}
