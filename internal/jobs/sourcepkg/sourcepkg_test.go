package sourcepkg

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
)

func generated(t *testing.T, version string, compression codec.Format) string {
	spec := debtest.Spec(t, "Package: mofed-env\nArchitecture: all\nSection: net\nVersion: "+version,
		debtest.Text("/etc/mofed/a.conf", "a\n"), debtest.Executable("/usr/bin/tool", "\x7fELF\x00"),
		deb.File{Path: "/usr/bin/link", Link: "tool"}, deb.File{Path: "/var/lib/empty", Kind: deb.Directory, Mode: 0o700})
	spec.Members, spec.Compression = map[string][]byte{"postinst": []byte("#!/bin/sh\n")}, compression
	return debtest.Save(t, t.TempDir(), spec)
}

func alone(path string) Input { return Input{Debs: []Deb{{Path: path}}} }

// unpack writes a source package and has dpkg-source check and extract it.
func unpack(t *testing.T, in Input) (out Output, tree string) {
	t.Helper()
	testenv.Need(t, "dpkg-source")
	in.Suite, in.Architecture = "bookworm", runtime.GOARCH
	out, err := Write(t.TempDir(), in)
	if err != nil {
		t.Fatal(err)
	}
	tree = filepath.Join(t.TempDir(), "tree")
	testenv.Run(t, "dpkg-source", "--require-strong-checksums", "-x", out.DSC, tree)
	return out, tree
}

// rebuild runs a script in the tree, and builds its one package.
func rebuild(t *testing.T, tree, script string) Rebuilt {
	t.Helper()
	testenv.Run(t, "env", "-C", tree, "sh", "-ec", script)
	all, err := Rebuild(t.Context(), tree, t.TempDir(), "")
	if err != nil || len(all) != 1 {
		t.Fatalf("after %q: %+v, %v", script, all, err)
	}
	return all[0]
}

func TestAGeneratedPackageRebuildsToTheSameBytes(t *testing.T) {
	t.Parallel()
	for version, compression := range map[string]codec.Format{"1": codec.Gzip, "1:24.10-1+mofedeb1~deb12": codec.XZ, "2-1": codec.Zstd} {
		_, tree := unpack(t, alone(generated(t, version, compression)))
		if !rebuild(t, tree, "").Identical {
			t.Errorf("%s differs", version)
		}
		got := rebuild(t, tree, `echo edited >debian/data/etc/mofed/a.conf; cd ..; dpkg-source -b tree`)
		if _, files := debtest.Load(t, got.Path); got.Identical || string(files["/etc/mofed/a.conf"].Data) != "edited\n" {
			t.Errorf("%s: the edit was lost", version)
		}
	}
}

func TestRepreproTakesRevisionsAndRebuiltDebsOfOneVersion(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "reprepro")
	archive := t.TempDir()
	testenv.Run(t, "sh", "-ec", `mkdir "$0/conf"; printf 'Codename: bookworm\nArchitectures: source %s\nComponents: main non-free\n' "$1" >"$0/conf/distributions"`, archive, runtime.GOARCH)
	var origs []string
	for i, content := range []string{"first", "first", "rebuilt by the vendor"} {
		revision := fmt.Sprint(i + 1)
		for _, in := range []Input{alone(generated(t, "24.10-1+mofedeb"+revision, codec.XZ)), repacked(t, revision, "Version: 1.0-1.24", debtest.Text("/usr/share/tool/a", content))} {
			out, _ := unpack(t, in)
			testenv.Run(t, "reprepro", "-b", archive, "include", "bookworm", out.Uploads[0])
		}
		origs = append(origs, testenv.Run(t, "sh", "-ec", `cd "$0"/pool/non-free/m/mofed-tool; sha256sum ./*.orig*`, archive))
	}
	if origs[0] != origs[1] || origs[1] == origs[2] || strings.Contains(origs[0], "mofedeb") {
		t.Errorf("the .orig tarballs of three revisions: %q", origs)
	}
	testenv.Contains(t, testenv.Run(t, "reprepro", "-b", archive, "list", "bookworm"),
		runtime.GOARCH+": mofed-env 24.10-1+mofedeb3", "bookworm|non-free|source: mofed-env 24.10-1+mofedeb3", "source: mofed-tool 1.0-1.24+mofedeb3~deb12")
}

func TestUscanFindsANewerRelease(t *testing.T) {
	testenv.Need(t, "uscan")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, name := range []string{"5.9-0.5.6.0", "24.04-0.6.6.0", "24.10-1.1.4.0", "latest-24.10"} {
			fmt.Fprintf(w, "<a href=\"%s/\">%[1]s/</a>\n", name)
		}
	}))
	defer site.Close()
	for release, want := range map[string]string{"24.04-0.6.6.0": "newer package available", "24.10-1.1.4.0": "up to date"} {
		_, tree := unpack(t, Input{Debs: []Deb{{Path: generated(t, "99-1", codec.Zstd)}}, Watch: Watch{site.URL + "/mlnx_ofed/", release}})
		report, _ := exec.Command("env", "-C", tree, "uscan", "--no-conf", "--no-download", "--dehs", "--check-dirname-level=0").CombinedOutput()
		testenv.Contains(t, string(report), "<status>"+want, "<upstream-version>24.10-1.1.4.0<")
	}
}

func TestBadInstructionsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"format": 4, "new": 1}`:                                                "newer mofedeb",
		`{"format": 3, "output": "a.deb"}`:                                       `lacks "published"`,
		`{"output": "a.deb"}`:                                                    `lacks "format"`,
		`{"format": 1, "output": "../a.deb", "generated": {}}`:                   "plain name",
		`{"format": 1, "output": "a.deb", "plan": {}, "vendor_deb": "../a.deb"}`: "inside the source package",
		`{"format": 1, "outptu": "a.deb"}`:                                       "outptu",
	} {
		if _, err := parseInstructions([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzInstructionsStayInsideTheirDirectories(f *testing.F) {
	f.Add(`{"format": 3, "published": {}, "compile": {"packages": [{"output": "a.deb", "vendor_deb": "b.deb", "plan": {}}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		in, err := parseInstructions([]byte(text))
		for _, p := range in.products() {
			if err == nil && (!filepath.IsLocal(p.Output) || p.Generated == nil && !filepath.IsLocal(p.VendorDeb)) {
				t.Errorf("accepted %+v", p)
			}
		}
	})
}
