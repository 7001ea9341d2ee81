//go:build full

package trial_test

import (
	"os"
	"runtime"
	"testing"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/recipes"
)

func TestAnUpgradeThatDoesNotArriveFails(t *testing.T) {
	t.Parallel()
	older, r := twoReleases(t)
	older.add(sample{name: "linked", files: []deb.File{debtest.Text("/usr/share/data/a", "")}})
	r.add(sample{name: "linked", files: []deb.File{debtest.Text("/usr/share/real/a", ""), {Path: "/usr/share/data", Kind: deb.Symlink, Link: "real"}}})
	older.add(sample{name: "lower", version: "3.10"})
	r.add(sample{name: "lower", version: "3.1"})
	r.Vendor = nil
	want(t, r.try(options(t)), "fail upgrade|mofed-lower is at 3.10+|/opt/mofed/share/data should be a link to real, and is a directory", "info downgrade")
}

func TestAFileThatIsLostOnTheWayBackFails(t *testing.T) {
	t.Parallel()
	older, r := twoReleases(t)
	moving := []deb.File{debtest.Text("/usr/share/moving", "")}
	older.add(sample{name: "giver", files: moving})
	r.add(sample{name: "giver"})
	older.add(sample{name: "taker"})
	r.add(sample{name: "taker", fields: "Replaces: mofed-giver", files: moving})
	r.add(sample{name: "new", files: []deb.File{script("/usr/bin/new", "absent-helper")}})
	r.Vendor = nil // with nothing to compare, the fault counts as ours
	want(t, r.try(options(t)), "ok upgrade", "fail downgrade|/opt/mofed/share/moving", "fail commands|mofed-new|absent-helper: not found")
}

func TestAFailingScriptFailsWithADependencyFromAFurtherSource(t *testing.T) {
	t.Parallel()
	site := t.TempDir()
	spec := debtest.Spec(t, "Package: site-words\nArchitecture: all", debtest.Text("/usr/share/site-words/last", "no adapter here\n"))
	words := debtest.Save(t, t.TempDir(), spec)
	repotest.Check(t, chroot.WriteFlatRepository(site+"/debs", []chroot.FlatDeb{{Path: words, Control: spec.Control, SHA256: hash(t, words)}}))
	repotest.Check(t, os.WriteFile(site+"/site.list", []byte("deb [trusted=yes] file:"+site+"/debs ./\n"), 0o644))

	r := newRelease(t, "1")
	r.add(sample{name: "stubborn", fields: "Depends: site-words", postinst: "cat /usr/share/site-words/last; exit 3"})
	o := options(t)
	o.Debian.AptSources = []string{site + "/site.list"}
	want(t, r.try(o), "fail install|no adapter here|error processing package mofed-stubborn", "info commands", "info purge")
}

// driver adds a DKMS package of one module, whose script compiles it as ours do.
func (r *release) driver(name, code string) {
	dir := "/usr/src/" + name + "-1/"
	r.add(sample{
		name: name, fields: "Depends: dkms",
		extra: []deb.File{
			debtest.Text(dir+"dkms.conf", "PACKAGE_NAME="+name+"\nPACKAGE_VERSION=1\nBUILT_MODULE_NAME[0]="+name+"\nDEST_MODULE_LOCATION[0]=/updates\n"),
			debtest.Text(dir+"Kbuild", "obj-m := "+name+".o\n"),
			debtest.Text(dir+name+".c", "#include <linux/module.h>\nMODULE_LICENSE(\"GPL\");\n"+code),
		},
		postinst: "dkms install " + name + `/1 -k "$(ls /lib/modules)" || { install -Dt /var/log/mofed-` + name + " /var/lib/dkms/" + name + "/1/build/make.log; exit 1; }",
		prerm:    "dkms remove " + name + "/1 --all",
	})
	r.Plans[len(r.Plans)-1].Kind = recipes.Kernel
}

func TestADriverThatDoesNotCompileFails(t *testing.T) {
	t.Parallel()
	r := newRelease(t, "1")
	r.add(sample{name: "tool", files: []deb.File{script("/usr/bin/tool", "")}})
	r.driver("ancient", "#include <linux/gone_since.h>\n")
	r.Vendor = nil
	o := options(t)
	o.Kernel = runtime.GOARCH
	want(t, r.try(o), "fail kernel|mofed-ancient|gone_since.h", "ok commands", "ok purge")
}

func TestAFailedUnitAndAModuleThatDoesNotLoadFailTheBoot(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "qemu-system-x86_64")
	r := newRelease(t, "1")
	r.add(sample{name: "daemon", extra: []deb.File{
		debtest.Text("/lib/systemd/system/doomed.service", "[Service]\nType=oneshot\nExecStart=ls /absent-setting\n"),
		{Path: "/lib/systemd/system/multi-user.target.wants/doomed.service", Kind: deb.Symlink, Link: "../doomed.service"},
	}})
	r.driver("sulky", "static int start(void) { return -EINVAL; }\nmodule_init(start);\n")
	r.Vendor = nil
	o := options(t)
	o.Kernel, o.Boot = runtime.GOARCH, true
	want(t, r.try(o), "ok kernel|1 in all", "fail boot|mofed-daemon: the unit doomed.service|/absent-setting", "fail boot|modprobe sulky|Invalid argument", "ok purge")
}
