package compat

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/internal/jobs/releasesync"
	"mofedeb/internal/jobs/sourcepkg"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/recipes"
	"mofedeb/repack"
)

func frozenFiles(t *testing.T, pattern string) []string {
	t.Helper()
	files, _ := filepath.Glob(frozen + "/" + pattern)
	if len(files) == 0 {
		t.Fatalf("no frozen file matches %s", pattern)
	}
	return files
}

func TestAReleasedManifestOpensWhole(t *testing.T) {
	for _, file := range frozenFiles(t, "repository/releases/*/*/manifest.json") {
		opened, err := manifest.Parse(read(t, file))
		repotest.Check(t, err)
		wantWhole(t, file, read(t, file), opened)
	}
}

func TestReleasedRecipesOpenWhole(t *testing.T) {
	book, err := recipes.Load(frozen + "/recipes")
	repotest.Check(t, err)
	var file struct{ Recipes []map[string]any }
	repotest.Check(t, yaml.Unmarshal(read(t, frozen+"/recipes/site.yaml"), &file))
	for _, released := range file.Recipes {
		name := released["match"].([]any)[0].(string)
		set := book.For(name, "{prefix}", "{triplet}")
		wantAll(t, name, values(released), values(throughYAML(t, set[len(set)-1])))
	}
}

func TestAReleasedSyncConfigurationOpensWhole(t *testing.T) {
	config, err := releasesync.ReadConfig(frozen + "/sync.yaml")
	repotest.Check(t, err)
	var released any
	repotest.Check(t, yaml.Unmarshal(read(t, frozen+"/sync.yaml"), &released))
	wantAll(t, "sync.yaml", values(released), values(throughYAML(t, config)))
}

// throughYAML returns a value as plain YAML data, with paths relative to the frozen folder.
func throughYAML(t *testing.T, value any) (document any) {
	text, err := yaml.Marshal(value)
	repotest.Check(t, err)
	repotest.Check(t, yaml.Unmarshal([]byte(strings.ReplaceAll(string(text), frozen+"/", "")), &document))
	return document
}

func TestReleasedSourceInstructionsOpenWhole(t *testing.T) {
	for _, file := range frozenFiles(t, "source/*/debian/mofedeb.json") {
		var opened sourcepkg.Instructions
		repotest.Check(t, json.Unmarshal(read(t, file), &opened))
		wantWhole(t, file, read(t, file), opened)
		if opened.Generated == nil {
			var plan repack.PackagePlan
			repotest.Check(t, json.Unmarshal(opened.Plan, &plan))
			wantWhole(t, file, opened.Plan, plan)
		}
	}
}

func TestTheResultOfModulesKeepsItsReleasedJSON(t *testing.T) {
	var opened prebuilt.Result
	released := read(t, frozen+"/json/modules.json")
	repotest.Check(t, json.Unmarshal(released, &opened))
	wantWhole(t, "modules", released, opened)
}

func TestTodaysProgramCarriesOnWithReleasedFiles(t *testing.T) {
	d := newDesk(t, testexe.Path(t))
	for _, dir := range []string{"repository", "source"} {
		repotest.Check(t, os.CopyFS(d.path(dir), os.DirFS(frozen+"/"+dir)))
	}

	wantReleasedAnswers := func() {
		d.readRepository()
		for name, today := range d.printed {
			wantValues(t, name, read(t, frozen+"/json/"+name+".json"), today)
		}
	}
	wantReleasedAnswers()
	// The secret key is not kept. Signing again writes the indexes from the records.
	d.run(0, "repo resign repository --key key.asc --replace-keys")
	wantReleasedAnswers()
	for _, file := range frozenFiles(t, "repository/dists/bookworm/*/*/*") {
		today := string(read(t, d.dir+strings.TrimPrefix(file, frozen)))
		for paragraph := range strings.SplitAfterSeq(string(read(t, file)), "\n\n") {
			if !strings.HasPrefix(paragraph, "Package: mofed-archive-keyring\n") {
				testenv.Contains(t, today, paragraph)
			}
		}
	}

	d.offer(second)
	d.write("source/mofed-ibverbs-utils/vendor.deb", read(t, d.site.Dir+"/mlnx_ofed/"+second+"/debian12.5/x86_64/ibverbs-utils_"+second+"_amd64.deb"))
	var rebuilt sourcepkg.Rebuilt
	repotest.Check(t, json.Unmarshal(d.run(0, "rebuild source/mofed-ibverbs-utils --out . --json"), &rebuilt))
	if _, files := debtest.Load(t, d.path(rebuilt.Path)); !rebuilt.Identical {
		t.Errorf("the released plan now gives another package, with %v", files)
	}

	// The lock file has to keep its entries when one is added.
	repotest.Check(t, os.RemoveAll(d.site.Dir+"/mlnx_ofed"))
	d.offer(third)
	d.configureSync()
	d.write("sync.lock", read(t, frozen+"/sync.lock"))
	d.run(0, "sync --config sync.yaml --plain-http")
	wantValues(t, "sync.lock", read(t, frozen+"/sync.lock"), read(t, d.path("sync.lock")))
	testenv.Contains(t, string(read(t, d.path("sync.lock"))), third)
}
