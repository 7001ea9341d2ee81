package copyright

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/testkit/testenv"
)

const isc = `Permission to use, copy, modify, and/or distribute this software for any
purpose with or without fee is hereby granted, provided that the above
copyright notice and this permission notice appear in all copies.

THE SOFTWARE IS PROVIDED "AS IS" AND THE AUTHOR DISCLAIMS ALL WARRANTIES
WITH REGARD TO THIS SOFTWARE INCLUDING ALL IMPLIED WARRANTIES OF
MERCHANTABILITY AND FITNESS. IN NO EVENT SHALL THE AUTHOR BE LIABLE FOR
ANY SPECIAL, DIRECT, INDIRECT, OR CONSEQUENTIAL DAMAGES OR ANY DAMAGES
WHATSOEVER RESULTING FROM LOSS OF USE, DATA OR PROFITS, WHETHER IN AN
ACTION OF CONTRACT, NEGLIGENCE OR OTHER TORTIOUS ACTION, ARISING OUT OF
OR IN CONNECTION WITH THE USE OR PERFORMANCE OF THIS SOFTWARE.
`

func draft(t testing.TB, files map[string]string) string {
	var survey Survey
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := survey.Add(name, strings.NewReader(files[name])); err != nil {
			t.Fatal(err)
		}
	}
	return string(survey.Text("tool", "Its authors", Stanza{"debian/*", "The packager", "Apache-2.0"}))
}

func TestEachFileHasItsLicenceAndEachLicenceItsText(t *testing.T) {
	got := draft(t, map[string]string{
		"COPYING":          "You have a choice of one of two licenses: the GNU General Public\nLicense (GPL) Version 2, or this one.\n\n\t" + strings.Replace(isc, "\n", "\n\t", 1),
		"src/a.c":          "/*\r\n * Copyright (c) 2005, 2007 Some Firm.  All rights reserved.\r\n * See COPYING.\r\n */",
		"src/b.c":          "// Copyright 2019-2021 SOME FIRM\n",
		"src/tagged one.h": "/* SPDX-License-Identifier: ((GPL-2.0-or-later WITH Linux-syscall-note) OR Zlib) */\n/* Copyright (C) Another Firm */",
		"lib/x/one.sh":     "# Copyright 1999 A Library\n# " + strings.ReplaceAll(isc, "\n", "\n# "),
		"README":           "The logo is not under https://creativecommons.org/licenses/by/3.0 any more.",
		"logo.png":         "\x00Copyright 2000 Pixels",
	})
	if strings.Contains(got, "CC-BY") || strings.Contains(got, "\t") {
		t.Errorf("it has a tab, or takes a link for a grant:\n%s", got)
	}
	testenv.Contains(t, got, "A person must review",
		"\nFiles: *\nCopyright: 2005-2021 SOME FIRM\n Its authors\nLicense: GPL-2 or ISC\n",
		"\nFiles: src/tagged?one.h\nCopyright: Another Firm\nLicense: GPL-2+ or Zlib\n",
		"\nFiles: lib/*\nCopyright: 1999 A Library\nLicense: ISC\n",
		"\nFiles: debian/*\nCopyright: The packager\nLicense: Apache-2.0\n",
		"\nLicense: GPL-2\n On Debian systems, see /usr/share/common-licenses/GPL-2.\n",
		"Permission to use,", "PERFORMANCE OF THIS SOFTWARE.\n\nLicense: Zlib\n No file of the source holds")
}

func TestASourceWithoutNoticesIsUnknown(t *testing.T) {
	testenv.Contains(t, draft(t, map[string]string{"a.c": "int a;"}), "\nFiles: *\nCopyright: Its authors\nLicense: unknown\n")
}

func FuzzNoNoticeBreaksTheFormat(f *testing.F) {
	f.Add("a\n\nFiles: b", "Copyright 2000 A\r\rLicense: B\nSPDX-License-Identifier: MIT or\n"+isc)
	f.Fuzz(func(t *testing.T, name, content string) {
		text := draft(t, map[string]string{"dir/" + strings.ReplaceAll(name, "..", "") + "x": content, "other": "SPDX-License-Identifier: 0BSD"})
		paragraphs, err := control.Parse([]byte(text))
		if err != nil || slices.ContainsFunc(paragraphs[1:], func(p control.Paragraph) bool { return p.Get("License") == "" }) {
			t.Errorf("%v in:\n%s", err, text)
		}
	})
}

func TestATagAloneGetsTheStandardText(t *testing.T) {
	for _, name := range []string{"BSD-2-Clause", "BSD-3-Clause", "Linux-OpenIB", "MIT"} {
		_, text, _ := strings.Cut(draft(t, map[string]string{"a.c": "// SPDX-License-Identifier: " + name}), "\n\nLicense: "+name+"\n")
		if got := readNotice(text).String(); got != name {
			t.Errorf("the text of %s reads as %q:\n%s", name, got, text)
		}
	}
}
