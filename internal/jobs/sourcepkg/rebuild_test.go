package sourcepkg

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/jobs/sourcebuild"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/elftest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/recipes"
	"mofedeb/repack"
	"mofedeb/resolver"
)

// repackDeb plans and writes the vendor's package "tool", for a Debian whose zlib has a name that this machine's has not.
func repackDeb(t *testing.T, vendorDeb, revision string, options repack.Options) Input {
	testenv.Need(t, "patchelf")
	libraries := "/usr/lib/" + fspath.Triplet(runtime.GOARCH)
	suite, err := resolver.NewSuite("bookworm", runtime.GOARCH, fmt.Sprintf("Package: libz-old\nVersion: 1\nArchitecture: %[1]s\n\nPackage: libc6\nVersion: 2.99\nArchitecture: %[1]s\n\n"+
		"Package: python3\nVersion: 3.11\nArchitecture: %[1]s\nMulti-Arch: allowed\n\nPackage: sed\nVersion: 4\nArchitecture: %[1]s\n", runtime.GOARCH),
		map[string][]string{libraries + "/libz.so.1": {"libz-old"}, libraries + "/libc.so.6": {"libc6"}})
	repotest.Check(t, err)
	book, err := recipes.Load()
	repotest.Check(t, err)
	inventory, err := repack.Scan(t.Context(), []string{vendorDeb}, t.TempDir(), nil)
	repotest.Check(t, err)
	options.Release, options.Compression = "24.10-1", "xz"
	plan, err := repack.NewPlan(t.Context(), inventory, book, suite, options)
	repotest.Check(t, err)
	tool := plan.Packages[len(plan.Packages)-1]
	tool.Version.Revision = revision
	written, err := inventory.Write(t.Context(), []repack.Package{tool}, t.TempDir(), nil)
	repotest.Check(t, err)
	return Input{Debs: []Deb{{written[0].Path, vendorDeb, written[0].Plan, tool.Libraries}}, Prefix: repack.DefaultPrefix}
}

func repacked(t *testing.T, revision, fields string, files ...deb.File) Input {
	return repackDeb(t, debtest.Write(t, t.TempDir(), "Package: tool\nArchitecture: "+runtime.GOARCH+"\n"+fields, files...), revision, repack.Options{})
}

// newEntry is a script that starts a changelog entry.
func newEntry(name, version, options string) string {
	return fmt.Sprintf(`sed -i '1i %s (%s) unstable; urgency=high%s\n\n  * A fix.\n\n -- A B <a@example.org>  Tue, 02 Jan 2029 00:00:00 +0000\n' debian/changelog`+"\n", name, version, options)
}

func TestTheFilesInDebianDecideThePackage(t *testing.T) {
	t.Parallel()
	library := elftest.Library{Soname: "libtool.so.1", Needed: []string{"libz.so.1", "libown.so.1"}}
	in := repacked(t, "1", "Version: 1:1.0-1.24\nDescription: costs ${much}\n Trailing space. ",
		debtest.Text("/usr/lib/libtool.so.1", string(library.Build(t))), debtest.Text("/usr/lib/libown.so.1", string(elftest.Library{Soname: "libown.so.1"}.Build(t))))
	const published = "1:1.0-1.24+mofedeb1~deb12"
	_, tree := unpack(t, in)
	if got := rebuild(t, tree, `grep -F '${shlibs:Depends}' debian/control; sed -i 's/$/\r/' debian/control`); !got.Identical {
		t.Errorf("unchanged, it gives %s", testenv.Run(t, "dpkg-deb", "--field", got.Path))
	}

	pkg, files := debtest.Load(t, rebuild(t, tree, newEntry("mofed-tool", published+"+b1", ", binary-only=yes")).Path)
	testenv.Contains(t, pkg.Control.String(), "Version: "+published+"+b1\n", "Source: mofed-tool ("+published+")\n", "Depends: zlib1g", "mofed-env", "costs ${much}")
	if strings.Contains(pkg.Control.Get("Depends"), "libz-old") {
		t.Errorf("a binNMU missed the transition: %s", pkg.Control.Get("Depends"))
	}
	log, err := gzip.NewReader(bytes.NewReader(files["/usr/share/doc/mofed-tool/changelog.Debian.gz"].Data))
	repotest.Check(t, err)
	entries, _ := io.ReadAll(log)
	testenv.Contains(t, string(entries), "* A fix.")

	pkg, files = debtest.Load(t, rebuild(t, tree, newEntry("mofed-tool", "1:1.0-2", "")+`echo Reviewed. >debian/copyright
sed -i 's/^Depends:/Recommends: hello [!s390x], other [s390x]\n& sed (>= 4),/; /^Replaces:/d; s/^Maintainer:.*/Maintainer: A B <a@example.org>/' debian/control`).Path)
	testenv.Contains(t, pkg.Control.String(), "Version: 1:1.0-2\n", "Source: mofed-tool (1:1.0-2)\n", "Depends: sed (>= 4), zlib1g", "Recommends: hello\n", "Maintainer: A B")
	if got := string(files["/usr/share/doc/mofed-tool/copyright"].Data); got != "Reviewed.\n" || pkg.Control.Get("Replaces") != "" {
		t.Errorf("the copyright file is %q, in:\n%s", got, pkg.Control)
	}

	testenv.Run(t, "sed", "-i", "s/^Package: .*/Package: renamed/", tree+"/debian/control")
	_, err = Rebuild(t.Context(), tree, t.TempDir(), "")
	repotest.WantError(t, err, `"renamed"`, "mofedeb build")
}

// compiled is a source whose packaging needs nothing but dpkg-dev.
func compiled(t *testing.T) Input {
	testenv.Need(t, "dpkg-buildpackage", "make")
	dir := t.TempDir()
	testenv.Run(t, "env", "-C", dir, "sh", "-ec", `mkdir -p tool/debian; cd tool
echo 'mkdir -p usr/bin usr/share/tool etc/profile.d; echo "echo first" >usr/bin/tool; touch etc/profile.d/tool.sh usr/share/tool/old' >install.sh
printf 'Source: tool\nMaintainer: A <a@example.org>\nRules-Requires-Root: no\n\nPackage: tool\nArchitecture: any\nDepends: python3 (<< 3.12), python3:any, sed\nDescription: a tool\n' >debian/control
printf 'tool (0.1-1) unstable; urgency=low\n\n  * Stale.\n\n -- A <a@example.org>  Sun, 29 Mar 2015 10:58:00 +0200\n' >debian/changelog
printf '#!/usr/bin/make -f\nclean build:\nbinary:\n\tmkdir -p debian/tmp/DEBIAN; cd debian/tmp; sh ../../install.sh\n\tdpkg-gencontrol\n\tdpkg-deb --root-owner-group -b debian/tmp ..\n' >debian/rules
chmod +x debian/rules
tar -C .. --mtime=2024-10-01 -czf ../tool_2.0.orig.tar.gz tool
dpkg-buildpackage -b -d --no-sign`)
	tarball, err := DescribeTarball(sourcebuild.Result{Source: "tool", Tarball: "tool_2.0.orig.tar.gz", Path: dir + "/tool_2.0.orig.tar.gz", Top: "tool"})
	repotest.Check(t, err)
	in := repackDeb(t, dir+"/tool_0.1-1_"+runtime.GOARCH+".deb", "1", repack.Options{Sources: map[string]string{"tool": "tool"}, Tarballs: map[string]repack.Tarball{"tool": tarball}})
	in.Compiled = &Compiled{Tarball: dir + "/tool_2.0.orig.tar.gz", Top: "tool"}
	return in
}

func TestACompiledSourceTakesPatches(t *testing.T) {
	t.Parallel()
	out, tree := unpack(t, compiled(t))
	testenv.Contains(t, testenv.Run(t, "cat", out.DSC, tree+"/debian/changelog"), "Architecture: any\n", "mofed-tool_2.0+ofed24.10.1.orig.tar.gz", "Testsuite: autopkgtest", "Oct 2024")
	if !rebuild(t, tree, "").Identical {
		t.Error("unchanged, it differs")
	}
	_, files := debtest.Load(t, rebuild(t, tree, `mkdir debian/patches; echo fix >debian/patches/series
sed 's/first/patched/; s,tool/old,tool/new,' install.sh | diff -u --label a/install.sh --label b/install.sh install.sh - >debian/patches/fix || true`).Path)
	testenv.Contains(t, string(files["/opt/mofed/bin/tool"].Data), "patched")
	for name, want := range map[string]bool{"/opt/mofed/share/tool/new": true, "/opt/mofed/share/tool/old": false, "/etc/profile.d/tool.sh": false} {
		if _, shipped := files[name]; shipped != want {
			t.Errorf("%s is shipped: %v", name, shipped)
		}
	}

	testenv.Run(t, "sh", "-ec", `echo 'mkdir etc/cron.d; touch etc/cron.d/tool' >>"$0/debian/vendor/more.sh"; sed -i 's,install.sh,&; sh ../more.sh,' "$0/debian/vendor/rules"`, tree)
	_, err := Rebuild(t.Context(), tree, t.TempDir(), Build)
	repotest.Check(t, err)
	if none, err := Rebuild(t.Context(), tree, t.TempDir(), BinaryIndep); err != nil || len(none) > 0 {
		t.Errorf("binary-indep made %v, %v", none, err)
	}
	_, err = Rebuild(t.Context(), tree, t.TempDir(), BinaryArch)
	repotest.WantError(t, err, "/etc/cron.d/tool", "could clash")
}

func TestABinNMUFollowsPython(t *testing.T) {
	t.Parallel()
	_, tree := unpack(t, compiled(t))
	transition := "sed -i 's/(<< 3.12)/(<< 3.14), perlapi-5.40.0/' debian/vendor/control\n"
	pkg, _ := debtest.Load(t, rebuild(t, tree, transition+newEntry("mofed-tool", "2.0+ofed24.10.1-1+mofedeb1~deb12+b1", ", binary-only=yes")).Path)
	depends := pkg.Control.Get("Depends")
	if testenv.Contains(t, depends, "python3 (<< 3.14)", "perlapi-5.40.0", "sed"); strings.Contains(depends, "3.12") {
		t.Errorf("it still needs the old Python: %s", depends)
	}
}

func TestOlderFormatsOweNothingToTheChangelog(t *testing.T) {
	t.Parallel()
	for older, in := range map[int]Input{1: alone(generated(t, "1-1", codec.XZ)), 2: compiled(t)} {
		_, tree := unpack(t, in)
		instructions, err := parseInstructions([]byte(testenv.Run(t, "cat", filepath.Join(tree, instructionsFile))))
		repotest.Check(t, err)
		instructions.Format, instructions.Published = older, nil
		if g := instructions.Generated; g != nil {
			repotest.Check(t, os.WriteFile(filepath.Join(tree, membersDir, "control"), g.Control.Bytes(), 0o644))
			g.Control = control.Paragraph{}
		} else {
			instructions.Compile.Packages[0].Dropped = nil
		}
		text, _ := json.Marshal(instructions)
		repotest.Check(t, os.WriteFile(filepath.Join(tree, instructionsFile), text, 0o644))
		if !rebuild(t, tree, newEntry("any", "9-9", "")).Identical {
			t.Errorf("format %d differs", older)
		}
	}
}
