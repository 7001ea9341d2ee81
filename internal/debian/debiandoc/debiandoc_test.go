package debiandoc

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/testkit/testenv"
)

func TestDpkgReadsTheChangelog(t *testing.T) {
	testenv.Need(t, "dpkg-parsechangelog")
	p := Package{Name: "mofed-a", Version: "1:2-3+mofedeb1~deb12", Suite: "bookworm", Maintainer: "A <a@example.org>",
		Time: time.Unix(1700000000, 0), Change: strings.Repeat("a long item ", 20)}
	file := filepath.Join(t.TempDir(), "changelog")
	if err := os.WriteFile(file, p.Changelog(), 0o644); err != nil {
		t.Fatal(err)
	}
	out := testenv.Run(t, "dpkg-parsechangelog", "-l", file)
	testenv.Contains(t, out, "Version: "+p.Version+"\n", "Distribution: bookworm\n", "Timestamp: 1700000000\n")
	if strings.Contains(out, "warning") {
		t.Error(out)
	}
}

func TestCopyrightNamesTheLicence(t *testing.T) {
	const see = "\n On Debian systems, see /usr/share/common-licenses/"
	for licence, want := range map[string]string{
		"":                               "unknown\n No text of these terms came with the package.",
		"Apache-2.0":                     "Apache-2.0" + see + "Apache-2.0.",
		"(GPL-2.0-only OR BSD 2-Clause)": "GPL-2.0-only or BSD-2-Clause" + see + "GPL-2.",
		"LGPL-2.1":                       "LGPL-2.1" + see + "LGPL-2.1.",
	} {
		paragraphs, err := control.Parse(Package{Name: "a", Licence: licence}.Copyright())
		if err != nil || len(paragraphs) != 2 {
			t.Fatalf("%v, %v", paragraphs, err)
		}
		if got := paragraphs[1].Get("License"); got != want {
			t.Errorf("%q: got %q, want %q", licence, got, want)
		}
	}
}

func TestChangelogName(t *testing.T) {
	for version, want := range map[string]string{"1": "changelog.gz", "1-1": "changelog.Debian.gz"} {
		if got := (Package{Name: "a", Version: version}).Files()[0].Path; got != "/usr/share/doc/a/"+want {
			t.Errorf("%s: %s", version, got)
		}
	}
}
