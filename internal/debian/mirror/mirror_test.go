package mirror

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"
)

const (
	list  = "etc/apt/sources.list"
	parts = "etc/apt/sources.list.d/"
)

func system(files map[string]string) fstest.MapFS {
	root := fstest.MapFS{}
	for name, text := range files {
		root[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return root
}

func TestFind(t *testing.T) {
	both := Mirrors{"http://m.example/debian", "http://s.example/debian-security"}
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
			parts + "debian.sources":      "Types: deb\r\nURIs: mirror+file:///etc/apt/mirrors/debian.list\r\nSuites: bookworm\r\nComponents: main\r\n",
			"etc/apt/mirrors/debian.list": "# nearest\nhttp://m.example/debian\tpriority:1\nhttp://far.example/debian\n",
		}, alone},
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
			if got, err := Find(system(tc.files)); err != nil || got != tc.want {
				t.Errorf("got %+v, %v; want %+v", got, err, tc.want)
			}
		})
	}
}

func TestNoMirrorNamesTheFlag(t *testing.T) {
	_, err := Find(system(map[string]string{list: "deb http://u.example/ubuntu noble main\ndeb http://v.example/browser stable main"}))
	if !errors.Is(err, ErrNone) || !strings.Contains(err.Error(), "--mirror") {
		t.Errorf("got %v", err)
	}
}

func FuzzFind(f *testing.F) {
	f.Add("deb [a=b] http://m.example/debian bookworm main")
	f.Add("Types: deb\nURIs: http://m.example/debian\nSuites: sid\nComponents: main")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Find(system(map[string]string{list: text, parts + "a.sources": text}))
		if err == nil && !strings.Contains(text, got.Debian) {
			t.Errorf("invented %q", got.Debian)
		}
	})
}
