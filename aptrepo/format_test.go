package aptrepo_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/testkit/repotest"
)

// testdata/format1 is the text files of a repository that the first release wrote. Users
// have such repositories, so never regenerate it: a new format gets a new directory.
func TestFormat1StillOpens(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	repotest.Check(t, os.CopyFS(r.Dir, os.DirFS("testdata/format1")))
	for _, problem := range r.Problems() {
		if !strings.Contains(problem, " is missing") && !strings.Contains(problem, "signature expired") {
			t.Error(problem)
		}
	}
	// The secret key is not kept.
	r.Options.ReplaceKeys = true
	wantStates(r, "24.10-2 3 withdrawn", "24.10-1 2 offered bookworm bookworm-24.10", "23.10-1 1 pruned")
	r.Do(func(repository *aptrepo.Repository) error {
		releases := repository.Releases()
		offered, pruned := releases[1].Build, releases[2].Build
		if manifest, err := repository.Manifest(pruned); string(manifest) != `{"format": 1, "version": "23.10-1"}`+"\n" {
			t.Errorf("the manifest is %q, %v", manifest, err)
		}
		if changes, err := repository.Diff(pruned, offered); len(changes) != 3 || changes[2].Scripts["postinst"] != "added" {
			t.Errorf("the changes are %+v, %v", changes, err)
		}
		packages, err := repository.Packages(offered)
		if len(packages) != 3 || packages[1].Redistributable || !packages[2].Redistributable || packages[1].Licence != "proprietary" ||
			!slices.Equal(packages[1].Files, []string{"opt/mofed/lib/a file"}) {
			t.Errorf("the packages are %+v, %v", packages, err)
		}
		if revision, present, err := repository.NextRevision(repotest.Build("24.10-1")); revision != "2" || !present {
			t.Errorf("the published build gave %q, %v, %v", revision, present, err)
		}
		return nil
	})

	const packages, sources = "dists/bookworm/non-free/binary-amd64/Packages", "dists/bookworm/non-free/source/Sources"
	before := r.Read(packages) + r.Read(sources)
	r.Add("24.10-3")
	after := r.Read(packages) + r.Read(sources)
	for paragraph := range strings.SplitAfterSeq(before, "\n\n") {
		if !strings.Contains(after, paragraph) && !strings.HasPrefix(paragraph, "Package: mofed-archive-keyring\n") {
			t.Errorf("the indexes lost\n%s", paragraph)
		}
	}
	if !strings.Contains(after, "Package: mofed-archive-keyring\nVersion: 2\n") || !strings.Contains(after, "Version: 24.10-3+mofedeb4~deb12\n") {
		t.Errorf("the numbering did not carry on:\n%s", after)
	}
	r.Add("24.10-4")
	if strings.Contains(r.Read(packages), "24.10-1") || releaseTime(r, "Valid-Until").IsZero() || !strings.Contains(r.Read("mofedeb.sources"), "https://apt.example.org/mofed\n") {
		t.Error("a setting was forgotten")
	}
}

// A catalog can come from a remote copy, so none that parses may name a file outside the repository.
func FuzzCatalog(f *testing.F) {
	golden, err := os.ReadFile("testdata/format1/catalog.asc")
	repotest.Check(f, err)
	f.Add(golden)
	f.Fuzz(func(t *testing.T, data []byte) {
		catalog, err := repostore.ParseCatalog(data)
		if err != nil {
			return
		}
		for _, file := range catalog.Files {
			if slices.Contains(strings.Split(file.Path, "/"), "..") || strings.HasPrefix(file.Path, "/") {
				t.Errorf("accepted the path %q", file.Path)
			}
		}
	})
}
