package repack

import "testing"

func FuzzParseVersion(f *testing.F) {
	for text, want := range map[string]Version{
		"1:4.0-1+mofedeb2.1~deb12":         {"1:4.0-1", "2.1", "deb12"},
		"1+mofedeb1~deb12+mofedeb3~sid":    {"1+mofedeb1~deb12", "3", "sid"},
		"3.10~really3.1+mofedeb10~trixie":  {"3.10~really3.1", "10", "trixie"},
		"1.1.0":                            {Base: "1.1.0"},
		"24.10+mofedeb1~deb12~6.1.0.9+sig": {Base: "24.10+mofedeb1~deb12~6.1.0.9+sig"},
	} {
		if got, _ := ParseVersion(text); got != want {
			f.Errorf("%s is read as %+v", text, got)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if version, ours := ParseVersion(text); ours && version.String() != text || !ours && version.Base != text {
			t.Errorf("%q is read as %+v", text, version)
		}
	})
}
