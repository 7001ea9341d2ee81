package trial_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/bundle"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/disk"
	"mofedeb/internal/finding"
	"mofedeb/internal/jobs/trial"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
	"mofedeb/recipes"
	"mofedeb/repack"
)

// A release is repacked by the test, so that it can have the faults that the real repack avoids.
type release struct {
	trial.Subject
	t *testing.T
}

func newRelease(t *testing.T, revision string) *release {
	r := &release{t: t}
	r.Build = aptrepo.Build{Suite: "bookworm", Architecture: runtime.GOARCH, Version: revision + ".0", Revision: revision}
	return r
}

// A sample is a package with the vendor's paths. Ours has the same bytes, with /usr moved to /opt/mofed.
type sample struct {
	name, version, fields string
	files                 []deb.File
	// extra files are in ours alone, and lost files in the vendor's alone.
	extra, lost     []deb.File
	postinst, prerm string
	external        []string
}

func (r *release) add(s sample) {
	t := r.t
	if s.version == "" {
		s.version = "1.0"
	}
	plan := repack.PackagePlan{
		Name: "mofed-" + s.name, Version: s.version + "+mofedeb" + r.Revision + "~deb12", Kind: recipes.User,
		Vendor: &repack.Vendor{Name: s.name}, External: s.external,
	}
	files := slices.Clone(s.extra)
	for _, file := range s.files {
		from := file.Path
		file.Path = strings.Replace(from, "/usr/", "/opt/mofed/", 1)
		files, plan.Files = append(files, file), append(plan.Files, repack.FilePlan{Path: file.Path, From: from})
	}
	spec := debtest.Spec(t, "Package: "+plan.Name+"\nArchitecture: all\nVersion: "+plan.Version+"\n"+s.fields, files...)
	// dpkg removes /opt with the last package that has a file there.
	for name, text := range map[string]string{"postinst": s.postinst, "prerm": s.prerm, "postrm": "mkdir -p /opt"} {
		spec.Members[name] = []byte("#!/bin/sh\n" + text + "\n")
	}
	ours := debtest.Save(t, t.TempDir(), spec)
	vendor := debtest.Write(t, t.TempDir(), "Package: "+s.name+"\nArchitecture: all", slices.Concat(s.files, s.lost)...)
	r.Plans = append(r.Plans, plan)
	r.Packages = append(r.Packages, aptrepo.Package{Path: ours, Control: spec.Control, SHA256: hash(t, ours)})
	r.Vendor = append(r.Vendor, bundle.Deb{Name: s.name, Path: vendor, SHA256: hash(t, vendor)})
}

func hash(t *testing.T, file string) string {
	sum, err := disk.SHA256(file)
	repotest.Check(t, err)
	return sum
}

func script(path, text string) deb.File { return debtest.Executable(path, "#!/bin/sh\n"+text+"\n") }

func options(t *testing.T) trial.Options {
	testroot.StoreDir(t) // a trial needs what test roots need
	return trial.Options{Debian: debindex.Options{CacheDir: testenv.CacheDir(t)}}
}

func (r *release) try(options trial.Options) []finding.Check {
	result, err := trial.Run(r.t.Context(), options, r.Subject)
	repotest.Check(r.t, err)
	return result.Checks
}

// want takes a line for each expected finding: its status and ID, then the parts of its text, separated by "|".
// Any other failure or warning fails the test.
func want(t *testing.T, checks []finding.Check, lines ...string) {
	t.Helper()
	matches := func(line string, check finding.Check) bool {
		parts := strings.Split(line, "|")
		return parts[0] == string(check.Status)+" "+check.ID && !slices.ContainsFunc(parts[1:], func(part string) bool { return !strings.Contains(check.Finding, part) })
	}
	for _, line := range lines {
		if !slices.ContainsFunc(checks, func(check finding.Check) bool { return matches(line, check) }) {
			t.Errorf("no finding %q", line)
		}
	}
	for _, check := range checks {
		expected := slices.ContainsFunc(lines, func(line string) bool { return matches(line, check) })
		if !expected && (check.Status == finding.Fail || check.Status == finding.Warn) {
			t.Errorf("unexpected: %+v", check)
		} else if check.Status == finding.Fail && check.Remedy == "" {
			t.Errorf("no remedy: %+v", check)
		}
	}
	if t.Failed() {
		t.Log("\n" + trial.Text(checks))
	}
}
