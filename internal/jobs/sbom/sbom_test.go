package sbom

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/package-url/packageurl-go"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"mofedeb/aptrepo"
	"mofedeb/internal/disk"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

// publishedSchema is CycloneDX's own, as the library's module ships it.
func publishedSchema(t *testing.T) (validate func(document []byte) error) {
	dir := strings.TrimSpace(testenv.Run(t, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/CycloneDX/cyclonedx-go"))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	for _, pattern := range []string{"bom-1.6.schema.json", "spdx.schema.json", "jsf-*.json"} {
		files, _ := filepath.Glob(filepath.Join(dir, "schema", pattern))
		text, err := os.ReadFile(strings.Join(files, ""))
		repotest.Check(t, err)
		var schema map[string]any
		repotest.Check(t, json.Unmarshal(text, &schema))
		id, _ := schema["$id"].(string)
		repotest.Check(t, compiler.AddResource(id, schema))
	}
	schema, err := compiler.Compile("http://cyclonedx.org/schema/bom-1.6.schema.json")
	repotest.Check(t, err)
	return func(document []byte) error {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
		repotest.Check(t, err)
		return schema.Validate(value)
	}
}

func bill(r *repotest.Repo) []byte {
	var out bytes.Buffer
	r.Do(func(repository *aptrepo.Repository) error { return Write(&out, repository, repository.Releases()[0]) })
	return out.Bytes()
}

func TestABillIsValidAndTrue(t *testing.T) {
	vendorSum := strings.Repeat("ab", 32)
	r := repotest.New(t)
	build, err := r.TryAdd(repotest.Build("24.04-1"), func(_ aptrepo.Build, c *aptrepo.Content) {
		c.Packages[0].Licence, c.Packages[1].Licence = "GPL-2 or BSD-2-Clause", ""
		for _, name := range append(slices.Clone(sameInSPDX), "GPL-2", "GPL-3+", "LGPL-2", "LGPL-2.1+", "LGPL-3.0-only") {
			p := repotest.Deb(t, "mofed-"+strings.ToLower(name), "1:1+mofedeb1~deb12", "all", "", "file", "")
			p.Licence = name
			c.Packages = append(c.Packages, p)
		}
		c.Manifest = []byte(`{"format": 1, "input": {"sha256": "` + vendorSum + `", "packages": {"tool": "` + vendorSum + `"}},
			"packages": [{"name": "mofed-tool", "architecture": "amd64", "vendor": {"name": "tool", "version": "1.0"}}]}`)
	})
	repotest.Check(t, err)
	document, validate := bill(r), publishedSchema(t)
	repotest.Check(t, validate(document))
	if validate(bytes.Replace(document, []byte(`"GPL-2.0-only"`), []byte(`"GPL-2"`), 1)) == nil {
		t.Error("the schema accepts a licence that SPDX lacks")
	}

	var bom cdx.BOM
	repotest.Check(t, json.Unmarshal(document, &bom))
	if debs, _ := filepath.Glob(r.Dir + "/pool/*/*/*.deb"); len(debs) != len(*bom.Components) {
		t.Errorf("%d components for %d packages", len(*bom.Components), len(debs))
	}
	for _, c := range *bom.Components {
		debs, _ := filepath.Glob(r.Dir + "/pool/" + strings.ReplaceAll(c.Name, "+", "-") + "/*/*.deb")
		sum, err := disk.SHA256(debs[0])
		repotest.Check(t, err)
		url, err := packageurl.FromString(c.PackageURL)
		if err != nil || (*c.Hashes)[0].Value != sum || url.Name != c.Name || url.Version != c.Version || (c.Pedigree != nil) != (c.Name == "mofed-tool") {
			t.Errorf("%+v (%v)", c, err)
		}
	}
	var compact bytes.Buffer
	repotest.Check(t, json.Compact(&compact, document))
	testenv.Contains(t, compact.String(), `"licenses":[{"expression":"GPL-2.0-only OR BSD-2-Clause"}]`, `{"license":{"name":"unknown"}}`,
		`"content":"`+vendorSum+`"}],"purl":"pkg:deb/nvidia/tool@1.0?arch=amd64"`,
		`{"ref":"pkg:deb/mofedeb/mofed-tool@1.0%2Bmofedeb1~deb12?arch=amd64&distro=bookworm","dependsOn":["pkg:deb/mofedeb/mofed-libstack@24.04-1%2Bmofedeb1~deb12?arch=amd64&distro=bookworm"]}`)

	r.Do(func(repository *aptrepo.Repository) error {
		_, err := repository.Prune(t.Context(), build)
		return err
	})
	if !bytes.Equal(bill(r), document) {
		t.Error("pruning changed the bill")
	}
}

func FuzzLicence(f *testing.F) {
	for _, name := range []string{"", "proprietary", "GPL-2 or", "MIT with GPL-2", "Apache-2.0 and LGPL-2.1+ and SISSL", "GPL-2 or (MIT and ISC)"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		switch got := licence(name); {
		case got.License == nil && len(strings.Fields(got.Expression)) != len(strings.Fields(name)):
			t.Errorf("terms were lost in %q", got.Expression)
		case got.License != nil && got.License.ID == "" && got.License.Name != name:
			t.Errorf("the name became %q", got.License.Name)
		}
	})
}

func TestABillNamesEveryInput(t *testing.T) {
	binary, source, tarball := strings.Repeat("ab", 32), strings.Repeat("cd", 32), strings.Repeat("ef", 32)
	for bundles, want := range map[string][]string{
		`"signer": "KEY"`: {binary + " true", tarball + " false"},
		`"bundles": [{"sha256": "` + binary + `", "signed": true, "signer": "KEY"}, {"sha256": "` + source + `"}]`: {binary + " true", source + " false", tarball + " false"},
	} {
		r := repotest.New(t)
		_, err := r.TryAdd(repotest.Build("24.04-1"), func(_ aptrepo.Build, c *aptrepo.Content) {
			c.Manifest = []byte(`{"format": 1, "input": {"sha256": "` + binary + `", ` + bundles + `, "compiled_from": {"tool": "tools"},
				"sources": [{"source": "tools", "tarball": "tools_1.orig.tar.gz", "sha256": "` + tarball + `", "status": "built"}, {"status": "skipped"}]},
				"packages": [{"name": "mofed-tool", "architecture": "amd64", "vendor": {"name": "tool", "version": "1.0"}}]}`)
		})
		repotest.Check(t, err)
		document := bill(r)
		repotest.Check(t, publishedSchema(t)(document))
		var bom cdx.BOM
		repotest.Check(t, json.Unmarshal(document, &bom))
		var got []string
		for _, input := range *bom.Metadata.Component.Pedigree.Ancestors {
			got = append(got, (*input.Hashes)[0].Value+" "+(*input.Properties)[0].Value)
		}
		if !slices.Equal(got, want) || bytes.Count(document, []byte(tarball)) != 2 {
			t.Errorf("the inputs are %q, want %q, and the tarball as mofed-tool's too:\n%s", got, want, document)
		}
	}
}
