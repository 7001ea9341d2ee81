package sourcepkg

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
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

// unpack writes a source package and has dpkg-source check and extract it.
func unpack(t *testing.T, in Input) (out Output, tree string) {
	t.Helper()
	testenv.Need(t, "dpkg-source")
	in.Suite = "bookworm"
	out, err := Write(t.TempDir(), in)
	if err != nil {
		t.Fatal(err)
	}
	tree = filepath.Join(t.TempDir(), "tree")
	testenv.Run(t, "dpkg-source", "--require-strong-checksums", "-x", out.DSC, tree)
	return out, tree
}

func TestAGeneratedPackageRebuildsToTheSameBytes(t *testing.T) {
	for version, compression := range map[string]codec.Format{"1": codec.Gzip, "1:24.10-1+mofedeb1~deb12": codec.XZ, "2-1": codec.Zstd} {
		_, tree := unpack(t, Input{Deb: generated(t, version, compression)})
		if got, err := Rebuild(t.Context(), tree, t.TempDir(), nil); err != nil || !got.Identical {
			t.Errorf("%s: %+v, %v", version, got, err)
		}
		// A maintainer can edit the source and pack it again.
		if err := os.WriteFile(filepath.Join(tree, dataDir, "etc/mofed/a.conf"), []byte("edited\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		testenv.Run(t, "env", "-C", filepath.Dir(tree), "dpkg-source", "-b", tree)
		got, err := Rebuild(t.Context(), tree, t.TempDir(), nil)
		if err != nil || got.Identical {
			t.Fatalf("%s, edited: %+v, %v", version, got, err)
		}
		if _, files := debtest.Load(t, got.Path); string(files["/etc/mofed/a.conf"].Data) != "edited\n" {
			t.Errorf("%s: the edit was lost", version)
		}
	}
}

func TestARepackedPackageCarriesTheVendorsDebAndThePlan(t *testing.T) {
	vendor := debtest.Write(t, t.TempDir(), "Package: tool")
	ours := debtest.Write(t, t.TempDir(), "Package: mofed-tool\nVersion: 1.0+mofedeb1\nSource: mofed-tool (1.0+mofedeb1-1)")
	out, tree := unpack(t, Input{Deb: ours, VendorDeb: vendor, Plan: json.RawMessage(`"the plan"`)})
	if got := filepath.Base(out.DSC); got != "mofed-tool_1.0+mofedeb1-1.dsc" {
		t.Errorf("wrote %s", got)
	}
	applied := ""
	_, err := Rebuild(t.Context(), tree, t.TempDir(), func(plan json.RawMessage, vendorDeb string, _ io.Writer) error {
		applied = string(plan) + testenv.Run(t, "cmp", vendor, vendorDeb)
		return nil
	})
	if err != nil || applied != `"the plan"` {
		t.Errorf("applied %s: %v", applied, err)
	}
}

func TestRepreproTakesTheUploadsOfTwoRevisions(t *testing.T) {
	testenv.Need(t, "reprepro")
	archive := t.TempDir()
	testenv.Run(t, "sh", "-ec", `mkdir "$0/conf"; printf 'Codename: bookworm\nArchitectures: source amd64\nComponents: main non-free\n' >"$0/conf/distributions"`, archive)
	for _, version := range []string{"24.10-1+mofedeb1", "24.10-1+mofedeb2"} {
		out, _ := unpack(t, Input{Deb: generated(t, version, codec.XZ)})
		testenv.Run(t, "reprepro", "-b", archive, "include", "bookworm", out.Changes)
	}
	testenv.Contains(t, testenv.Run(t, "reprepro", "-b", archive, "list", "bookworm"),
		"bookworm|non-free|amd64: mofed-env 24.10-1+mofedeb2", "bookworm|non-free|source: mofed-env 24.10-1+mofedeb2")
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
		_, tree := unpack(t, Input{Deb: generated(t, "99-1", codec.Zstd), Watch: Watch{site.URL + "/mlnx_ofed/", release}})
		report, _ := exec.Command("env", "-C", tree, "uscan", "--no-conf", "--no-download", "--dehs", "--check-dirname-level=0").CombinedOutput()
		testenv.Contains(t, string(report), "<status>"+want, "<upstream-version>24.10-1.1.4.0<")
	}
}

func TestBadInstructionsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"format": 3, "new": 1}`:                                                "newer mofedeb",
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
