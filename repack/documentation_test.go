package repack

import (
	"runtime"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/resolver"
)

func TestTheVendorsNoticesAreKeptBesideOurs(test *testing.T) {
	t := newFixture(test)
	t.vendor("novel\nVersion: 1:2.0", debtest.Text("/usr/share/doc/novel/copyright", "their notice"), debtest.Text("/usr/share/doc/novel/changelog.Debian.gz", "their log"))
	t.repack()
	novel, docs := t.ours("mofed-novel"), "/usr/share/doc/mofed-novel/"
	t.equal("notice", novel.content(docs+"copyright.vendor"), "their notice")
	t.equal("log", novel.content(docs+"changelog.vendor.gz"), "their log")
	testenv.Contains(t, novel.content(docs+"copyright"), "\nLicense: unknown\n", docs+"copyright.vendor")
	novel.wantFields("Source", "mofed-novel (1:2.0-1+mofedeb1~deb12)")
}

func TestOverridesFitThePackageAndTheLayout(test *testing.T) {
	t := newFixture(test)
	t.vendor("novel", debtest.Text("/usr/lib/libn.la", "dependency_libs='-lm'\n"))
	t.repack()
	const file = "/usr/share/lintian/overrides/mofed-novel"
	overrides := t.ours("mofed-novel").content(file)
	testenv.Contains(t, overrides, ".\nmofed-novel: malformed-deb-archive\n", ".\nmofed-novel: dir-or-file-in-opt\n", ".\nmofed-novel: non-empty-dependency_libs")
	if strings.Contains(overrides, "custom-library-search-path") {
		t.Errorf("it has no ELF file, but:\n%s", overrides)
	}
	t.options.Prefix, t.options.Compression = "/usr/lib/mofed", "xz"
	t.repack()
	t.equal("overrides for the archive", t.ours("mofed-novel").content(file), "# mofedeb reads these fields on the nodes.\nmofed-novel: unknown-field Mofedeb-*\n")
}

func TestDescriptionFaults(t *testing.T) {
	for description, want := range map[string]string{
		"a tool\n It does a job.\n .\n And more.": "",
		"A tool.\n a tool":                        " description-synopsis-is-duplicated",
		"Tool":                                    " description-too-short",
		"a tool\n One.\n  .\n Two.":               " description-contains-invalid-control-statement",
		"a tool\n Its list:\n . one":              " description-contains-invalid-control-statement",
	} {
		if got := descriptionFaults(description); got != want {
			t.Errorf("%q: got %q", description, got)
		}
	}
}

func TestXZReachesAFrozenPayloadInZstd(test *testing.T) {
	t := newFixture(test)
	t.recipes, t.options.Compression = "{match: [tools], reason: licence, frozen: true}", "xz"
	t.vendor("tools", debtest.Text("/opt/tools/table", "rows"))
	t.repack()
	tools := t.ours("mofed-tools")
	archive, err := deb.Open(tools.path)
	t.must(err)
	defer archive.Close()
	t.equal("payload", archive.Payload().Name+" "+tools.content("/opt/tools/table"), "data.tar.xz rows")
}

func TestAPythonScriptBringsItsInterpreter(test *testing.T) {
	t := newFixture(test)
	var err error
	t.suite, err = resolver.NewSuite("bookworm", runtime.GOARCH, "Package: python3\nVersion: 3.11\nArchitecture: all\n", nil)
	t.must(err)
	t.vendor("script", debtest.Executable("/usr/bin/script", "#!/usr/bin/env -S python3 -u\n"))
	t.vendor("example", debtest.Text("/usr/share/example/a.py", "#!/usr/bin/python3\n"))
	t.must(t.try())
	for name, want := range map[string]bool{"mofed-script": true, "mofed-example": false} {
		if depends := t.ours(name).fields.Get("Depends"); strings.Contains(depends, "python3") != want {
			t.Errorf("%s depends on %s", name, depends)
		}
	}
}
