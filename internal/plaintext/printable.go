package plaintext

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Printable spells out control characters, other than line feeds and tabs, as \u001b.
// In a JSON string that means the same character, so JSON keeps its value.
func Printable(text string) string {
	var out strings.Builder
	for _, c := range text {
		if c != '\n' && c != '\t' && unicode.In(c, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&out, `\u%04x`, c)
		} else {
			out.WriteRune(c)
		}
	}
	return out.String()
}

// PrintableLine is Printable for a name, which must not start a line of its own either.
func PrintableLine(text string) string { return strings.ReplaceAll(Printable(text), "\n", `\n`) }

// PrintableWriter passes all that is written to out through Text. It is safe for concurrent use.
func PrintableWriter(out io.Writer) io.Writer { return &writer{out: out} }

// RawWriter returns what is behind a Writer, for output that steers the terminal on purpose.
func RawWriter(w io.Writer) io.Writer {
	if filter, ok := w.(*writer); ok {
		return filter.out
	}
	return w
}

type writer struct {
	mu      sync.Mutex
	out     io.Writer
	partial string // the start of a character that the last write cut
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := w.partial + string(p)
	whole := max(len(text)-utf8.UTFMax+1, 0)
	for whole < len(text) && utf8.FullRuneInString(text[whole:]) {
		whole++
	}
	w.partial = text[whole:]
	if _, err := io.WriteString(w.out, Printable(text[:whole])); err != nil {
		return 0, err
	}
	return len(p), nil
}
