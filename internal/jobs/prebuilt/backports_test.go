package prebuilt

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/resolver"
)

// bookwormWith is the real suite, and a further source that has the given packages, each as its name, version and Depends.
func bookwormWith(t *testing.T, packages ...[3]string) *resolver.Suite {
	var index strings.Builder
	for _, p := range packages {
		fmt.Fprintf(&index, "Package: %s\nVersion: %s\nArchitecture: %s\nDepends: %s\n\n", p[0], p[1], Architecture, p[2])
	}
	dir := t.TempDir()
	repotest.Check(t, os.WriteFile(filepath.Join(dir, "Packages"), []byte(index.String()), 0o644))
	repotest.Check(t, os.WriteFile(filepath.Join(dir, "further.list"), []byte("deb [trusted=yes] file:"+dir+" ./\n"), 0o644))
	suite, err := resolver.Load(t.Context(), debindex.Options{
		Suite: "bookworm", Architecture: Architecture, CacheDir: testenv.CacheDir(t), NoContents: true, AptSources: []string{filepath.Join(dir, "further.list")},
	})
	repotest.Check(t, err)
	return suite
}

func backports(t *testing.T, linux string) (*resolver.Suite, string) {
	kernel, version := linux+"+deb12-"+Architecture, linux+"-1~bpo12+1"
	return bookwormWith(t,
		[3]string{imagePrefix + kernel, version, "kmod"}, [3]string{imagePrefix + Architecture, version, imagePrefix + kernel},
		[3]string{headersPrefix + kernel, version, "gcc"}, [3]string{headersPrefix + Architecture, version, headersPrefix + kernel},
		[3]string{"acpi-call-dkms", "99-1~bpo12+1", "dkms"},
	), kernel
}

func TestBackportsAreAFlavourOfTheirOwn(t *testing.T) {
	j := newJob(t)
	var backported string
	j.suite, backported = backports(t, "6.12.1")
	chosen, err := chooseFlavours(j.suite, []string{Architecture, "backports-" + Architecture})
	if err != nil || !strings.HasPrefix(chosen[0].kernel, "6.1.0-") || chosen[1].kernel != backported {
		t.Fatalf("got %v, %v", chosen, err)
	}
	for _, f := range chosen {
		testenv.Contains(t, pretend(t, j, f.kernel, "acpi-call-dkms"), ", "+f.name+" 1-1")
		modules, _ := j.release.newest(packageName(f.kernel))
		if from := modules.Control.Get(builtFrom); isBackport(from) != f.backported() {
			t.Errorf("the modules of %s are built from %s", f.kernel, from)
		}
	}
	meta, _ := j.release.newest(packageName("backports-" + Architecture))
	testenv.Contains(t, meta.Control.Get("Breaks"), imagePrefix+Architecture+" (>> 6.12.1-1~bpo12+1)")

	problems := func(suite *resolver.Suite) []resolver.Problem {
		var proof resolver.Proof
		j.release.audit(suite, true, &proof)
		return proof.Problems
	}
	// Nor are they taken for Debian's own line of the same series, once the source is gone.
	if found := append(problems(j.suite), problems(debian(t, "535"))...); len(found) != 1 || !strings.Contains(found[0].Explanation, nextKernel) {
		t.Errorf("got %v, want only that %s is lacking", found, nextKernel)
	}
	later, next := backports(t, "6.16.1")
	testenv.Contains(t, fmt.Sprint(problems(later)), next, "--flavour backports-"+Architecture)
}

func TestAKernelOfAnotherMaker(t *testing.T) {
	const kernel = "6.8.12-4-pve"
	j := newJob(t)
	j.suite = bookwormWith(t, [3]string{"proxmox-headers-" + kernel, "6.8.12-4", "gcc"})
	if version, err := j.identifyHeaders(kernel); version != "6.8.12-4" {
		t.Errorf("got %q, %v", version, err)
	}
	added := pretend(t, j, kernel)
	if depends := j.release.members[0].Control.Get("Depends"); added != kernel+" 1-1" || strings.Contains(depends, imagePrefix) {
		t.Errorf("added %s, which depends on %s", added, depends)
	}
}
