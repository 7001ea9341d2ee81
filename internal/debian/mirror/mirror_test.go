package mirror

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"mofedeb/internal/disk"
	"mofedeb/internal/testkit/testenv"
)

const (
	list  = "etc/apt/sources.list"
	parts = "etc/apt/sources.list.d/"
)

// hostWith asks the real apt, which APT_CONFIG points at a system of these files.
func hostWith(t *testing.T, files map[string]string) (Mirrors, error) {
	testenv.Need(t, "apt-get")
	root := t.TempDir()
	files["apt.conf"] = fmt.Sprintf("Dir %q;", root)
	for name, text := range files {
		if err := disk.WriteAtomic(filepath.Join(root, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("APT_CONFIG", filepath.Join(root, "apt.conf"))
	return Host()
}

func TestFind(t *testing.T) {
	both := Mirrors{Debian: "http://m.example/debian", Security: "http://s.example/debian-security"}
	alone := Mirrors{Debian: both.Debian}
	for name, tc := range map[string]struct {
		files map[string]string
		want  Mirrors
	}{
		"one line": {map[string]string{list: `
# deb http://old.example/debian bookworm main
deb cdrom:[Debian GNU/Linux 12]/ bookworm main
deb-src http://src.example/debian bookworm main
deb [ arch=amd64 ] http://m.example/debian/ bookworm main contrib # ours
deb	http://s.example/debian-security bookworm-security main`}, both},
		"deb822": {map[string]string{parts + "debian.sources": `Types: deb
URIs: http://off.example/debian
Suites: trixie trixie-updates
Components: main
Enabled: No

types: deb-src deb
# a comment
URIs:
 http://m.example/debian
Suites: trixie
Components: main

Types: deb
URIs: http://s.example/debian-security
Suites: trixie-security
Components: main`}, both},
		"cloud image": {map[string]string{
			parts + "debian.sources": "Types: deb\r\nURIs: mirror+file:///etc/apt/mirrors/debian.list\r\nSuites: bookworm\r\nComponents: main\r\n",
		}, Mirrors{Debian: "mirror+file:/etc/apt/mirrors/debian.list"}},
		"third parties first": {map[string]string{
			parts + "a.list":     "deb [signed-by=/etc/apt/keyrings/a.gpg] http://a.example/debian bookworm main",
			parts + "b.list":     "deb http://b.example/debian bookworm stable\ndeb http://c.example/ bookworm-pgdg main\ndeb http://d.example/debian bookworm main",
			parts + "c.list.bak": "deb http://bak.example/debian bookworm-updates main",
			parts + "z.list":     "deb http://m.example/debian bookworm main\ndeb http://m.example/debian bookworm-updates main",
		}, alone},
		"downloaded Release decides": {map[string]string{
			list: "deb http://a.example/debian bookworm main non-free-firmware\ndeb http://m.example/debian future main",
			"var/lib/apt/lists/a.example_debian_dists_bookworm_InRelease": "Origin: Somebody\n",
			"var/lib/apt/lists/m.example_debian_dists_future_InRelease":   "Hash: SHA256\n\nOrigin: Debian\n",
		}, alone},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := hostWith(t, tc.files); err != nil || !reflect.DeepEqual(got, tc.want) {
				t.Errorf("got %+v, %v; want %+v", got, err, tc.want)
			}
		})
	}
}

func TestNoMirrorNamesTheFlag(t *testing.T) {
	_, err := hostWith(t, map[string]string{list: "deb http://u.example/ubuntu noble main\ndeb http://v.example/browser stable main"})
	if !errors.Is(err, ErrNone) || !strings.Contains(err.Error(), "--mirror") {
		t.Errorf("got %v", err)
	}
}

func TestFurtherFilesAsUsersSaveThem(t *testing.T) {
	const line, stanza = "deb [signed-by=/k.gpg] http://a.example/x /\n", "Types: deb\nURIs: http://a.example/x\nSuites: /\nSigned-By: /k.gpg\n"
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	for _, tc := range []struct{ name, text, want string }{
		{"a.list", windows(line), "[/k.gpg] " + line},
		{"A.SOURCES", windows(stanza), "[/k.gpg] " + stanza},
		{"a.list.txt", line, "must end in .list or .sources"},
		{"a.list", stanza, `needs a line "deb URI`},
		{"a.sources", stanza + "Enabled: no\n", "no enabled source"},
		{"a.list", "\xff\xfed\x00e\x00b\x00", "not UTF-8"},
		{"a.list", line + strings.Repeat("#", maxSourceFile), "larger than the limit"},
	} {
		file := filepath.Join(t.TempDir(), tc.name)
		if err := os.WriteFile(file, []byte(tc.text), 0o644); err != nil {
			t.Fatal(err)
		}
		mirrors, err := Choose("http://m.example", file)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(mirrors.Keyrings(), " ", mirrors.Further[0].Text)
		}
		testenv.Contains(t, got, tc.want)
	}
}

func FuzzSources(f *testing.F) {
	f.Add("deb [a=b] http://m.example/debian bookworm main")
	f.Add("Types: deb\nURIs: http://m.example/debian\nSuites: sid\nSigned-By: /a,/b")
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range append(parseSources(".list", text), parseSources(".sources", text)...) {
			for _, word := range append(s.keyrings(), s.uri) {
				if !strings.Contains(text, word) {
					t.Errorf("invented %q", word)
				}
			}
		}
	})
}
