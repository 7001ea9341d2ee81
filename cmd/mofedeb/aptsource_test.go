package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/elftest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

// flatSource writes a flat repository's index, and returns the file that names it.
func flatSource(t *testing.T, packages ...string) string {
	dir, index := t.TempDir(), ""
	for _, fields := range packages {
		index += "Version: 12.4\nArchitecture: " + runtime.GOARCH + "\nPackage: " + fields + "\n\n"
	}
	repotest.Check(t, os.WriteFile(dir+"/Packages", []byte(index), 0o644))
	repotest.Check(t, os.WriteFile(dir+"/cuda.list", fmt.Appendf(nil, "deb [trusted=yes] file:%s ./\r\n", dir), 0o644))
	return filepath.Join(dir, "cuda.list")
}

func TestAFurtherSourceCountsForWithForLibrariesAndForClashes(t *testing.T) {
	d, bundle := newVendorDesk(t), t.TempDir()
	debtest.Write(t, bundle, "Package: fabric-cuda\nArchitecture: "+runtime.GOARCH,
		deb.File{Path: "/usr/lib/libfabriccuda.so.1", Data: elftest.Library{Soname: "libfabriccuda.so.1", Needed: []string{"libcudart.so.12"}}.Build(t)})
	const cudart = "cuda-cudart-12-4\nProvides: libcudart.so.12 (= 12.4)"
	build := []string{"build", bundle, "--suite", "bookworm", "--out", d.repo.Dir, "--key", d.repo.KeyFile, "--with", "cuda-cudart-12-4", "--json"}

	if status, _, _ := d.run(build...); status == 0 {
		t.Fatal("--with took a package that no source has")
	}
	source := flatSource(t, cudart)
	status, manifest, complaint := d.run(slices.Concat(build, []string{"--apt-source", source})...)
	if status != 0 {
		t.Fatal(complaint)
	}
	testenv.Contains(t, manifest, "cuda-cudart-12-4 | libcudart.so.12", `"source": "cuda.list"`)
	if strings.Contains(manifest, `"external"`) {
		t.Errorf("the library is still external:\n%s", manifest)
	}

	check := []string{"check", d.repo.Dir, "--suite", "bookworm", "--with", "cuda-cudart-12-4", "--apt-source"}
	if status, report, complaint := d.run(append(check, source)...); status != 0 {
		t.Error(report, complaint)
	}
	status, report, complaint := d.run(append(check, flatSource(t, cudart, "rival\nBreaks: mofed-fabric-cuda"))...)
	if testenv.Contains(t, report+complaint, "rival"); status != 1 {
		t.Errorf("exit status %d", status)
	}
}

func TestAFurtherSourcesCopyOfAVendorPackageIsReplaced(t *testing.T) {
	d, bundle := newVendorDesk(t), t.TempDir()
	debtest.Write(t, bundle, "Package: mft\nConflicts: mft-old\nArchitecture: "+runtime.GOARCH, debtest.Executable("/usr/bin/mlxlink", "#!/bin/sh\n"))
	source := flatSource(t, "mft", "mft-old", "site-tool\nDepends: mft-old")
	dir := filepath.Dir(source)
	repotest.Check(t, os.WriteFile(dir+"/Contents-"+runtime.GOARCH, []byte("usr/bin/mlxlink utils/mft\n"), 0o644))

	status, manifest, complaint := d.run("build", bundle, "--suite", "bookworm", "--out", d.repo.Dir, "--key", d.repo.KeyFile, "--apt-source", source, "--json")
	if status != 0 {
		t.Fatal(complaint)
	}
	testenv.Contains(t, manifest, "Conflicts: mft-old, mft", "Replaces: mft", "mofed-mft conflicts with a further source's mft", `"path": "Contents-`)

	check := []string{"check", d.repo.Dir, "--suite", "bookworm", "--apt-source", source, "--with"}
	if status, report, complaint := d.run(append(check, "hello")...); status != 0 {
		t.Error(report, complaint)
	}
	status, report, complaint := d.run(append(check, "site-tool")...)
	if testenv.Contains(t, report+complaint, "mft-old, which site-tool needs"); status != 1 {
		t.Errorf("exit status %d", status)
	}
}

func TestTheGPUDriverIsOnlySuggestedEvenIfAFurtherSourceHasIt(t *testing.T) {
	d, bundle := newVendorDesk(t), t.TempDir()
	debtest.Write(t, bundle, "Package: fabric-cuda\nDepends: libcuda1\nArchitecture: "+runtime.GOARCH,
		deb.File{Path: "/usr/lib/libfabriccuda.so.1", Data: elftest.Library{Soname: "libfabriccuda.so.1", Needed: []string{"libcuda.so.1"}}.Build(t)})
	status, manifest, complaint := d.run("build", bundle, "--suite", "bookworm", "--out", d.repo.Dir, "--key", d.repo.KeyFile, "--json",
		"--apt-source", flatSource(t, "libcuda1\nProvides: libcuda.so.1 (= 12.4)"))
	if status != 0 {
		t.Fatal(complaint)
	}
	testenv.Contains(t, manifest, "Suggests: libcuda1 | libcuda.so.1")
}
