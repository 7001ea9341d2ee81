package control

import (
	"maps"
	"strings"
	"testing"
)

func TestParseRelease(t *testing.T) {
	digest := strings.Repeat("ab", 32)
	fields, got, err := ParseRelease([]byte("suite: x\nMD5Sum:\n 00 1 Packages\nSHA256:\n " + strings.ToUpper(digest) + "   12 ./Packages\r\nSHA512:\n 11 1 Other\n"))
	if want := map[string]Checksum{"Packages": {"Packages", digest, 12}}; err != nil || !maps.Equal(got, want) || fields.Get("Suite") != "x" {
		t.Errorf("got %v, %v, %v", fields, got, err)
	}
	for _, bad := range []string{"", "MD5Sum:\n 00 1 Packages\n", "SHA256:\n ab 1 Packages\n", "SHA256:\n " + digest + " -1 Packages\n"} {
		if _, _, err := ParseRelease([]byte(bad)); err == nil {
			t.Errorf("accepted %q", bad)
		}
	}
}

func FuzzParseRelease(f *testing.F) {
	f.Add("SHA256:\n " + strings.Repeat("ab", 32) + " 1 Packages\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, sums, _ := ParseRelease([]byte(text))
		for _, sum := range sums {
			if len(sum.SHA256) != 64 || sum.Size < 0 {
				t.Errorf("accepted %v", sum)
			}
		}
	})
}
