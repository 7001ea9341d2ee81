package kerneltest

import (
	"os"
	"path/filepath"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testvm/standin"
	"mofedeb/recipes"
	"mofedeb/repack"
	"mofedeb/resolver"
)

// shelve returns a directory with our packages of two releases, and with GPU drivers.
func shelve(t *testing.T) string { return shelveFor(t, "bookworm") }

func shelveFor(t testing.TB, suite string) string {
	shelf := t.TempDir()
	dir := func(name string) string {
		path := filepath.Join(shelf, name)
		must(t, os.MkdirAll(path, 0o755))
		return path
	}
	for _, release := range []string{"24.04", "24.10"} {
		repackInto(t, suite, release, dir(release), standin.OFED(t, release))
	}
	for _, driver := range []struct {
		pkg   string
		names standin.Names
	}{
		{"nvidia-kernel-dkms", standin.Names{Name: "nvidia-current", Version: "535.309"}},
		{"nvidia-kernel-dkms", standin.Names{Name: "nvidia-current", Version: "550.163"}},
		{"nvidia-open-kernel-dkms", standin.Names{Name: "nvidia-current-open", Version: "535.309"}},
		{"nvidia-open-dkms", standin.Names{Name: "nvidia", Version: "570.1", Subdir: "kernel-open"}},
	} {
		debtest.Save(t, dir("gpu"), standin.GPUDriver(t, driver.pkg, driver.names))
	}
	for _, name := range []string{"beegfs", "drbd", "lustre"} {
		debtest.Save(t, dir("storage"), standin.Storage(t, name))
	}
	return shelf
}

func repackInto(t testing.TB, suiteName, release, dir string, specs []deb.Spec, recipeDirs ...string) {
	var debs []string
	for _, spec := range specs {
		debs = append(debs, debtest.Save(t, t.TempDir(), spec))
	}
	// The real apt judges the relations, so a list of names will do for Debian.
	suite, err := resolver.NewSuite(suiteName, "amd64", standin.DebianIndex(), map[string][]string{})
	must(t, err)
	book, err := recipes.Load(recipeDirs...)
	must(t, err)
	inventory, err := repack.Scan(t.Context(), debs, t.TempDir(), nil)
	must(t, err)
	defer inventory.Close()
	plan, err := repack.NewPlan(t.Context(), inventory, book, suite, repack.Options{Release: release + "-1"})
	must(t, err)
	if len(plan.LeftOut) > 0 {
		t.Fatalf("left out: %+v", plan.LeftOut)
	}
	_, err = inventory.Write(t.Context(), plan.Packages, dir, nil)
	must(t, err)
}
