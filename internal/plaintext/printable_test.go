package plaintext_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"mofedeb/internal/plaintext"
)

func TestText(t *testing.T) {
	got := plaintext.Printable("é\t\x1b]0;x\a\r\u009b\x9b\u202e\n")
	if want := "é\t" + `\u001b]0;x\u0007\u000d\u009b` + "\ufffd" + `\u202e` + "\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzWriter(f *testing.F) {
	for cut := range uint(12) {
		f.Add("é€😀\u009b\x1b[2J\x7f", cut)
	}
	f.Fuzz(func(t *testing.T, text string, cut uint) {
		var out strings.Builder
		w, at := plaintext.PrintableWriter(&out), cut%uint(len(text)+1)
		_, _ = w.Write([]byte(text[:at]))
		_, _ = w.Write([]byte(text[at:] + "\n"))
		if out.String() != plaintext.Printable(text+"\n") || !utf8.ValidString(out.String()) ||
			strings.ContainsFunc(out.String(), func(c rune) bool { return unicode.IsControl(c) && c != '\n' && c != '\t' }) {
			t.Errorf("cut at %d, it became %q", at, out.String())
		}
		var back string
		encoded, _ := json.Marshal(text)
		if err := json.Unmarshal([]byte(plaintext.Printable(string(encoded))), &back); err != nil || utf8.ValidString(text) && back != text {
			t.Errorf("as JSON it became %q (%v)", back, err)
		}
	})
}
